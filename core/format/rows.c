#include "core/format/rows.h"

#include <stdlib.h>

/* Field 0 of a columns message is its count. */
#define MEMBER(type, message, offset) (*(type *)((char *)(message) + (offset)))

bool row_writer_fill(struct row_writer *writer, ProtobufCMessage *columns)
{
    const ProtobufCFieldDescriptor *fields = columns->descriptor->fields;
    size_t word_count = columns->descriptor->n_fields - 1, count = writer->rows.count;

    if (!ARRAY_RESERVE(&writer->deltas, word_count * count))
        return false;
    int64_t *deltas = writer->deltas.items;
    MEMBER(uint32_t, columns, fields[0].offset) = (uint32_t)count;
    for (size_t word = 0; word < word_count; word++) {
        uint64_t previous = 0, any_bits = 0;

        for (size_t i = 0; i < count; i++) {
            uint64_t value = writer->rows.items[i][word];
            deltas[i] = (int64_t)(value - previous);
            previous = value;
            any_bits |= value;
        }
        if (!any_bits)
            continue;
        MEMBER(size_t, columns, fields[word + 1].quantifier_offset) = count;
        MEMBER(int64_t *, columns, fields[word + 1].offset) = deltas;
        deltas += count;
    }
    return true;
}

void row_writer_free(struct row_writer *writer)
{
    free(writer->rows.items);
    free(writer->deltas.items);
}

bool row_reader_open(struct row_reader *reader, const void *columns)
{
    reader->column_count = reader->next = reader->count = 0;
    if (!columns)
        return true;
    const ProtobufCMessageDescriptor *descriptor = ((const ProtobufCMessage *)columns)->descriptor;
    size_t count = MEMBER(uint32_t, columns, descriptor->fields[0].offset);

    for (unsigned field = 1; field < descriptor->n_fields; field++) {
        size_t length = MEMBER(size_t, columns, descriptor->fields[field].quantifier_offset);
        if (length == 0)
            continue;
        if (length != count)
            return false;
        reader->columns[reader->column_count] =
            MEMBER(int64_t *, columns, descriptor->fields[field].offset);
        reader->words[reader->column_count++] = (uint8_t)(field - 1);
    }
    /* Without any column, a few bytes could claim any number of rows. */
    if (count > MAX_ROWS_PER_BATCH || (count > 1 && reader->column_count == 0))
        return false;
    reader->count = count;
    return true;
}

bool row_reader_next(struct row_reader *reader, void *row)
{
    uint64_t *words = row;

    if (reader->next == reader->count)
        return false;
    for (size_t i = 0; i < reader->column_count; i++)
        words[reader->words[i]] += (uint64_t)reader->columns[i][reader->next];
    reader->next++;
    return true;
}
