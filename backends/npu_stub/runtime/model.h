/* Loaded models. */
#ifndef SIMNPU_MODEL_H
#define SIMNPU_MODEL_H

/* Tells a new subscriber what exists, after the streams. */
void models_announce(void);

void models_forget_parent(void);

#endif
