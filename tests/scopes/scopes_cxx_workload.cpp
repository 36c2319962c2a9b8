// What only C++ shows: mangled names, and a scope that an exception leaves.
#include <simnpu.h>
#include <stdexcept>
#include <unistd.h>

#include <kernlap/scopes.h>

namespace vision
{

// Each checks its result afterwards, so that no call is a tail call.
__attribute__((noinline)) static void resize(simnpu_stream *stream)
{
    simnpu_operator busy = {};

    busy.type = SIMNPU_BUSY;
    busy.duration_ns = 1000;
    if (simnpu_launch(stream, &busy, nullptr) != SIMNPU_OK)
        _exit(1);
    if (simnpu_launch(stream, &busy, nullptr) != SIMNPU_OK)
        _exit(2);
}

__attribute__((noinline)) static simnpu_buffer *load_weights()
{
    simnpu_buffer *buffer = nullptr;

    if (simnpu_buffer_create(4096, &buffer) != SIMNPU_OK)
        _exit(1);
    return buffer;
}

} // namespace vision

int main()
{
    simnpu_stream *stream = nullptr;

    klap_scopes_start(nullptr);
    simnpu_stream_create(&stream);
    simnpu_buffer_destroy(vision::load_weights());
    vision::resize(stream);
    vision::resize(stream);
    try {
        KLAP_NODE(klap_intern("annotated"));
        KLAP_LAP(klap_intern("thrown"), 1);
        KLAP_ACCUMULATE(klap_intern("thrown"));
        vision::resize(stream);
        usleep(2000);
        throw std::runtime_error("leaves three blocks");
    } catch (const std::runtime_error &) {
        KLAP_SCOPE(klap_intern("handler"));
    }
    simnpu_stream_destroy(stream);
    return klap_scopes_print(stdout, nullptr);
}
