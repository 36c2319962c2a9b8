/* A program for the toy accelerator. It has no annotations. */
#include <stdio.h>

#include "toy.h"

int main(void)
{
    const struct toy_api *toy = toy_open();
    void *weights = toy->allocate(1 << 20);

    for (int frame = 0; frame < 10; frame++) {
        toy->submit("encode", 300);
        toy->wait(toy->submit("decode", 100));
    }
    toy->release(weights);
    puts("10 frames");
    return 0;
}
