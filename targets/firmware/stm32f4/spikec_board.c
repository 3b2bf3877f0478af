/* An STM32F411 at 100 MHz from its internal oscillator. The serial port is USART2 on PA2 and PA3,
 * which a Nucleo wires to its ST-LINK. */
#include "spikec_board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define FLASH_ACR REGISTER(0x40023C00)
#define PWR_CR REGISTER(0x40007000)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440C)
#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define NVIC_ISER1 REGISTER(0xE000E104)
#define NVIC_ICER1 REGISTER(0xE000E184)
#define NVIC_ICPR1 REGISTER(0xE000E284)

enum {
    RCC_PLL_ON = 1 << 24,
    RCC_PLL_READY = 1 << 25,
    RCC_PLL_FIELDS = 0x0F437FFF,
    RCC_PLL_100_MHZ = 8 | 100 << 6 | 0 << 16 | 5 << 24, /* 16 MHz / M 8 * N 100 / P 2; Q 5 */
    RCC_APB1_HALF_SPEED = 4 << 10,
    RCC_SELECT_PLL = 2,
    RCC_SELECTED = 3 << 2,
    RCC_SELECTED_PLL = 2 << 2,
    RCC_GPIOA = 1 << 0,
    RCC_USART2 = 1 << 17,
    RCC_PWR = 1 << 28,
    PWR_SCALE_1 = 3 << 14,
    FLASH_3_WAIT_STATES = 3,
    FLASH_PREFETCH_AND_CACHES = 7 << 8,
    USART_RECEIVED = 1 << 5,
    USART_SEND_EMPTY = 1 << 7,
    USART_ON = 1 << 13 | 1 << 5 | 1 << 3 | 1 << 2, /* UE, RXNEIE, TE, RE */
    USART2_INTERRUPT = 1 << (38 - 32),
    SYSTICK_ON_CORE_CLOCK = 5,
    SYSTICK_MAX = 0xFFFFFF,
};

static uint32_t timer_started_at;

static void start_clocks(void) {
    RCC_AHB1ENR |= RCC_GPIOA;
    RCC_APB1ENR |= RCC_PWR | RCC_USART2;
    (void)RCC_APB1ENR; /* a peripheral takes a moment to get its clock */
    PWR_CR |= PWR_SCALE_1;
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)RCC_PLL_FIELDS) | RCC_PLL_100_MHZ;
    RCC_CR |= RCC_PLL_ON;
    while ((RCC_CR & RCC_PLL_READY) == 0) {
    }
    FLASH_ACR = FLASH_PREFETCH_AND_CACHES | FLASH_3_WAIT_STATES;
    while ((FLASH_ACR & 0xF) != FLASH_3_WAIT_STATES) {
    }
    RCC_CFGR = RCC_APB1_HALF_SPEED;
    RCC_CFGR = RCC_APB1_HALF_SPEED | RCC_SELECT_PLL;
    while ((RCC_CFGR & RCC_SELECTED) != RCC_SELECTED_PLL) {
    }
}

void board_init(void) {
    start_clocks();
    GPIOA_AFRL |= 7u << 8 | 7u << 12;
    GPIOA_MODER |= 2u << 4 | 2u << 6;
    USART2_BRR = (50000000 + 115200 / 2) / 115200;
    USART2_CR1 = USART_ON;
    SYSTICK_RELOAD = SYSTICK_MAX;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = SYSTICK_ON_CORE_CLOCK;
}

uint8_t board_read(void) {
    while ((USART2_SR & USART_RECEIVED) == 0) {
        /* The interrupt only ends the sleep: it is masked while it is enabled. */
        __asm__ volatile("cpsid i" ::: "memory");
        NVIC_ICPR1 = USART2_INTERRUPT;
        NVIC_ISER1 = USART2_INTERRUPT;
        __asm__ volatile("dsb\n wfi" ::: "memory");
        NVIC_ICER1 = USART2_INTERRUPT;
        __asm__ volatile("dsb\n isb\n cpsie i" ::: "memory");
    }
    return (uint8_t)USART2_DR;
}

void board_write(uint8_t byte) {
    while ((USART2_SR & USART_SEND_EMPTY) == 0) {
    }
    USART2_DR = byte;
}

void board_timer_start(void) {
    timer_started_at = SYSTICK_VALUE;
}

/* SysTick wraps after 16.7 million counts, far more than a model that fits can take a sample. */
uint32_t board_timer_stop(void) {
    return (timer_started_at - SYSTICK_VALUE) & SYSTICK_MAX;
}
