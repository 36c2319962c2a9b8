#ifndef KERNLAP_CORE_PROFILE_NODE_NAMES_H
#define KERNLAP_CORE_PROFILE_NODE_NAMES_H

#include <kernlap/kernlap.h>

#include "core/profile/arena.h"
#include "proto/mediapipe.pb-c.h"

/* Gives each node its canonical name: its own or else its calculator's, numbered from _1 if several
 * share it. A failure changes nothing. */
enum klap_status node_names_canonicalize(Mediapipe__CalculatorGraphConfig *config,
                                         struct arena *arena, struct klap_error *out_error);

#endif
