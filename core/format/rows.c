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
        uint64_t previous = 0, any_bits = 0, changed_bits = 0;

        for (size_t i = 0; i < count; i++) {
            uint64_t value = writer->rows.items[i][word];
            deltas[i] = (int64_t)(value - previous);
            previous = value;
            any_bits |= value;
            changed_bits |= value ^ (uint64_t)deltas[0];
        }
        if (!any_bits)
            continue;
        /* The first column is always whole, to vouch for the count. */
        size_t length = changed_bits || deltas == writer->deltas.items ? count : 1;

        MEMBER(size_t, columns, fields[word + 1].quantifier_offset) = length;
        MEMBER(int64_t *, columns, fields[word + 1].offset) = deltas;
        deltas += length;
    }
    return true;
}

void row_writer_free(struct row_writer *writer)
{
    free(writer->rows.items);
    free(writer->deltas.items);
}

/* Appends the columns that have `length` entries. */
static void add_columns(struct row_reader *reader, const ProtobufCMessage *columns, size_t length)
{
    const ProtobufCFieldDescriptor *fields = columns->descriptor->fields;

    for (unsigned field = 1; field < columns->descriptor->n_fields; field++) {
        if (MEMBER(size_t, columns, fields[field].quantifier_offset) != length)
            continue;
        reader->columns[reader->column_count] = MEMBER(int64_t *, columns, fields[field].offset);
        reader->words[reader->column_count++] = (uint8_t)(field - 1);
    }
}

bool row_reader_open(struct row_reader *reader, const void *columns)
{
    reader->column_count = reader->whole_count = reader->next = reader->count = 0;
    if (!columns)
        return true;
    const ProtobufCMessageDescriptor *descriptor = ((const ProtobufCMessage *)columns)->descriptor;
    size_t count = MEMBER(uint32_t, columns, descriptor->fields[0].offset);

    for (unsigned field = 1; field < descriptor->n_fields; field++) {
        size_t length = MEMBER(size_t, columns, descriptor->fields[field].quantifier_offset);
        if (length > count || (length > 1 && length < count))
            return false;
    }
    add_columns(reader, columns, count);
    reader->whole_count = reader->column_count;
    /* Without a whole column, a few bytes could claim any number of rows. */
    if (count > MAX_ROWS_PER_BATCH || (count > 1 && reader->whole_count == 0))
        return false;
    if (count > 1)
        add_columns(reader, columns, 1);
    reader->count = count;
    return true;
}

bool row_reader_next(struct row_reader *reader, void *row)
{
    uint64_t *words = row;
    size_t next = reader->next;

    if (next == reader->count)
        return false;
    for (size_t i = 0, count = next ? reader->whole_count : reader->column_count; i < count; i++)
        words[reader->words[i]] += (uint64_t)reader->columns[i][next];
    reader->next = next + 1;
    return true;
}
