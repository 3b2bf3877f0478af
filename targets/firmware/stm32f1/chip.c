/* An STM32F103 at 72 MHz from an 8 MHz crystal, as on a Blue Pill. The serial port is USART1 on PA9
 * and PA10. A field's name stands for its lowest bit. */
#include "registers.h"

unsigned chip_start(void) {
    DBG_CR |= DBG_CR_DBG_SLEEP; /* or an ST-LINK cannot reach the sleeping chip */
    RCC_APB2ENR |= RCC_APB2ENR_IOPAEN | RCC_APB2ENR_USART1EN;
    RCC_CR |= RCC_CR_HSEON;
    while (!(RCC_CR & RCC_CR_HSERDY)) {
    }
    FLASH_ACR = 2 * FLASH_ACR_LATENCY | FLASH_ACR_PRFTBE;
    /* The crystal times nine; APB1 at half speed, since it may take 36 MHz. */
    const uint32_t clocks = RCC_CFGR_PLLSRC | (9 - 2) * RCC_CFGR_PLLMUL | 4 * RCC_CFGR_PPRE1;
    RCC_CFGR = clocks;
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY)) {
    }
    RCC_CFGR = clocks | 2 * RCC_CFGR_SW;
    while (!(RCC_CFGR & 2 * RCC_CFGR_SWS)) {
    }
    /* PA9 is an alternate push-pull output at 2 MHz, and PA10 an input, pulled up. */
    GPIOA_BSRR = GPIOA_BSRR_BS10;
    GPIOA_CRH = (GPIOA_CRH & ~(15 * GPIOA_CRH_MODE9 | 15 * GPIOA_CRH_MODE10)) |
                2 * GPIOA_CRH_MODE9 | 2 * GPIOA_CRH_CNF9 | 2 * GPIOA_CRH_CNF10;
    USART1_BRR = (F_CPU + BAUD / 2) / BAUD;
    USART1_CR1 = USART1_CR1_UE | USART1_CR1_TE | USART1_CR1_RE | USART1_CR1_RXNEIE;
    return USART1_IRQ;
}

bool chip_receive(uint8_t *byte) {
    const bool has_byte = USART1_SR & (USART1_SR_RXNE | USART1_SR_ORE);
    *byte = has_byte ? (uint8_t)USART1_DR : 0;
    return has_byte;
}

void board_write(uint8_t byte) {
    while (!(USART1_SR & USART1_SR_TXE)) {
    }
    USART1_DR = byte;
}
