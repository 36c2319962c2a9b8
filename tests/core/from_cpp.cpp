#include <kernlap/backend.h>
#include <kernlap/kernlap.h>

static void fail_inside_a_node()
{
    KLAP_NODE(klap_intern("throws"));
    throw 7;
}

int main()
{
    klap_event event = KLAP_EVENT_INIT(KLAP_EVENT_PROCESS);

    KLAP_MODEL(klap_intern("cpp"));
    try {
        fail_inside_a_node();
    } catch (int number) {
        KLAP_SCOPE(klap_intern("handler"));
        event.data = number;
        klap_event_log(&event);
    }
}
