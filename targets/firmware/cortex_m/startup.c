/* From reset to main. */
#include "cortex_m.h"

#include <string.h>

extern uint8_t data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
extern void (*const constructors_start[])(void), (*const constructors_end[])(void);
int main(void);

static void halt(void) {
    for (;;) {
    }
}

void SysTick_Handler(void);

void Reset_Handler(void) {
#ifdef __ARM_FP
    REGISTER(0xE000ED88) |= UINT32_C(0xF) << 20; /* CPACR: switch the FPU on */
    __asm__ volatile("dsb\n isb");
#endif
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    for (void (*const *constructor)(void) = constructors_start; constructor != constructors_end;) {
        (*constructor++)();
    }
    main();
    halt();
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*faults[13])(void), (*systick)(void), (*interrupts[86])(void);
} vectors = {stack_top,
             Reset_Handler,
             {[0 ... 12] = halt},
             SysTick_Handler,
             {[0 ... 85] = serial_interrupt}};
