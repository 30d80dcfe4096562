/* Frames, as in pinfold/hardware/frames.py. A reply is sent while it is being made. */
#ifndef PF_FRAME_H
#define PF_FRAME_H

#include "bytes.h"

typedef enum {
    FRAME_REQUEST = 1,
    FRAME_RETRY,
    FRAME_CONTROL,
    FRAME_MEASURE,
    FRAME_OK = 128,
    FRAME_DAMAGED,
    FRAME_TOO_LARGE,
    FRAME_LOST,
    FRAME_UNSUPPORTED,
    FRAME_FAULT,
} pf_status;

/* Adds to the payload of the frame that is being sent. */
void pf_frame_put(const uint8_t *data, size_t size);

#endif
