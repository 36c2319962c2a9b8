#include "core/format/segment_writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { COMPRESSION_LEVEL = 1 };

bool file_size_is_allowed(uint64_t size_bytes)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes <= limit.rlim_cur;
}

bool segment_writer_build_frame(struct segment_writer *writer, bool is_first, const void *batch,
                                size_t batch_bytes)
{
    size_t bound = ZSTD_compressBound(batch_bytes);
    uint32_t version = htole32(FORMAT_VERSION);

    writer->frame.count = 0;
    if (!writer->compressor)
        writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor || !ARRAY_RESERVE(&writer->frame, SEGMENT_PREAMBLE_BYTES + bound))
        return false;
    if (is_first) {
        memcpy(writer->frame.items, SEGMENT_MAGIC, SEGMENT_MAGIC_BYTES);
        memcpy(writer->frame.items + SEGMENT_MAGIC_BYTES, &version, sizeof version);
        writer->frame.count = SEGMENT_PREAMBLE_BYTES;
    }
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(writer->compressor, writer->frame.items + writer->frame.count,
                                 bound, batch, batch_bytes);
    writer->frame.count += size;
    return !ZSTD_isError(size);
}

static int write_at(int fd, const uint8_t *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count;) {
        ssize_t written = pwrite(fd, bytes + done, count - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int segment_writer_append(struct segment_writer *writer, const char *path, uint64_t *size_bytes,
                          const void *batch, size_t batch_bytes)
{
    bool is_first = *size_bytes == 0;

    if (!segment_writer_build_frame(writer, is_first, batch, batch_bytes))
        return ENOMEM;
    if (!file_size_is_allowed(*size_bytes + writer->frame.count))
        return EFBIG;
    int fd = open(
        path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (is_first ? O_CREAT | O_EXCL : 0),
        0666);
    if (fd < 0)
        return errno;
    int failure = write_at(fd, writer->frame.items, writer->frame.count, *size_bytes);
    if (failure && (is_first ? unlink(path) : ftruncate(fd, (off_t)*size_bytes)) != 0)
        failure = errno;
    if (close(fd) != 0 && !failure)
        failure = errno;
    if (!failure)
        *size_bytes += writer->frame.count;
    return failure;
}

void segment_writer_free(struct segment_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    free(writer->frame.items);
}
