/* An STM32F411 at 100 MHz from its internal oscillator. The serial port is USART2 on PA2 and PA3,
 * which a Nucleo wires to its ST-LINK. A field's name stands for its lowest bit. */
#include "registers.h"

unsigned chip_start(void) {
    DBG_DBGMCU_CR |= DBG_DBGMCU_CR_DBG_SLEEP; /* or an ST-LINK cannot reach the sleeping chip */
    RCC_AHB1ENR |= RCC_AHB1ENR_GPIOAEN;
    RCC_APB1ENR |= RCC_APB1ENR_PWREN | RCC_APB1ENR_USART2EN;
    (void)RCC_APB1ENR; /* a peripheral takes a moment to get its clock */
    PWR_CR |= 3 * PWR_CR_VOS;
    /* 16 MHz / M * N / 2. The reserved bits keep their values. */
    RCC_PLLCFGR = (RCC_PLLCFGR & 0xF0BC8000) | 8 * RCC_PLLCFGR_PLLM0 | 100 * RCC_PLLCFGR_PLLN0 |
                  5 * RCC_PLLCFGR_PLLQ0;
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY) || !(PWR_CSR & PWR_CSR_VOSRDY)) {
    }
    FLASH_ACR = 3 * FLASH_ACR_LATENCY | FLASH_ACR_PRFTEN | FLASH_ACR_ICEN | FLASH_ACR_DCEN;
    while ((FLASH_ACR & 7 * FLASH_ACR_LATENCY) != 3) {
    }
    RCC_CFGR = 4 * RCC_CFGR_PPRE1; /* APB1 at half speed: it may take 50 MHz */
    RCC_CFGR |= RCC_CFGR_SW1;
    while (!(RCC_CFGR & RCC_CFGR_SWS1)) {
    }
    GPIOA_AFRL |= 7 * GPIOA_AFRL_AFRL2 | 7 * GPIOA_AFRL_AFRL3;
    GPIOA_MODER |= 2 * GPIOA_MODER_MODER2 | 2 * GPIOA_MODER_MODER3;
    USART2_BRR = (F_CPU / 2 + BAUD / 2) / BAUD;
    USART2_CR1 = USART2_CR1_UE | USART2_CR1_TE | USART2_CR1_RE | USART2_CR1_RXNEIE;
    return USART2_IRQ;
}

bool chip_receive(uint8_t *byte) {
    const bool has_byte = USART2_SR & (USART2_SR_RXNE | USART2_SR_ORE);
    *byte = has_byte ? (uint8_t)USART2_DR : 0;
    return has_byte;
}

void board_write(uint8_t byte) {
    while (!(USART2_SR & USART2_SR_TXE)) {
    }
    USART2_DR = byte;
}
