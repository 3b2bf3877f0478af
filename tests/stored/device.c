/* A device whose store is the file that it is given. It prints the results of a load and a save,
 * and then its answer to each sample on stdin. */
#include "model.h"

#include <stdio.h>
#include <string.h>

static uint8_t memory[4096];

static void read_block(const spikec_storage *storage, uint32_t address, uint8_t *block) {
    (void)storage;
    memcpy(block, memory + address, SPIKEC_BLOCK);
}

static void write_block(const spikec_storage *storage, uint32_t address, const uint8_t *block) {
    (void)storage;
    memcpy(memory + address, block, SPIKEC_BLOCK);
}

int main(int count, char **arguments) {
    static model_state state;
    float values[MODEL_CHANNELS];
    const size_t size = fread(memory, 1, sizeof memory, fopen(arguments[count - 1], "rb"));
    const spikec_storage storage = {0, (uint32_t)size, read_block, write_block, NULL, 0xff, NULL};
    model_init(&state);
    printf("%d\n", model_load(&state, &storage));
    printf("%d\n", model_save(&state, &storage));
    while (fread(values, sizeof values, 1, stdin) == 1) {
        model_step_float(&state, values);
        model_finish(&state);
        printf("%d %d\n", model_class(&state), model_confidence(&state));
    }
    return 0;
}
