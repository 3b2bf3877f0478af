/* An STM32L073 at 32 MHz from its internal oscillator. The serial port is USART2 on PA2 and PA3,
 * which a Nucleo wires to its ST-LINK. A field's name stands for its lowest bit. */
#include "registers.h"

unsigned chip_start(void) {
    RCC_IOPENR |= RCC_IOPENR_IOPAEN;
    RCC_APB2ENR |= RCC_APB2ENR_DBGEN;
    RCC_APB1ENR |= RCC_APB1ENR_PWREN | RCC_APB1ENR_USART2EN;
    (void)RCC_APB1ENR;                /* a peripheral takes a moment to get its clock */
    DBGMCU_CR |= DBGMCU_CR_DBG_SLEEP; /* or an ST-LINK cannot reach the sleeping chip */
    PWR_CR = (PWR_CR & ~(3 * PWR_CR_VOS)) | 1 * PWR_CR_VOS;
    RCC_CR |= RCC_CR_HSI16ON;
    while ((PWR_CSR & PWR_CSR_VOSF) || !(RCC_CR & RCC_CR_HSI16RDYF)) {
    }
    FLASH_ACR = FLASH_ACR_LATENCY | FLASH_ACR_PRFTEN;
    while (!(FLASH_ACR & FLASH_ACR_LATENCY)) {
    }
    /* 16 MHz times 4, over 2. The core runs at 16 MHz until the PLL has locked. */
    const uint32_t pll = 1 * RCC_CFGR_PLLMUL | 1 * RCC_CFGR_PLLDIV;
    RCC_CFGR = pll | 1 * RCC_CFGR_SW;
    RCC_CR |= RCC_CR_PLLON;
    while (!(RCC_CR & RCC_CR_PLLRDY)) {
    }
    RCC_CFGR = pll | 3 * RCC_CFGR_SW;
    while ((RCC_CFGR & 3 * RCC_CFGR_SWS) != 3 * RCC_CFGR_SWS) {
    }
    GPIOA_AFRL |= 4 * GPIOA_AFRL_AFSEL2 | 4 * GPIOA_AFRL_AFSEL3;
    GPIOA_MODER = (GPIOA_MODER & ~(3 * GPIOA_MODER_MODE2 | 3 * GPIOA_MODER_MODE3)) |
                  2 * GPIOA_MODER_MODE2 | 2 * GPIOA_MODER_MODE3;
    USART2_BRR = (F_CPU + BAUD / 2) / BAUD;
    USART2_CR3 = USART2_CR3_OVRDIS;
    USART2_CR1 = USART2_CR1_UE | USART2_CR1_TE | USART2_CR1_RE | USART2_CR1_RXNEIE;
    return USART2_IRQ;
}

bool chip_receive(uint8_t *byte) {
    const bool has_byte = USART2_ISR & USART2_ISR_RXNE;
    *byte = has_byte ? (uint8_t)USART2_RDR : 0;
    return has_byte;
}

void board_write(uint8_t byte) {
    while (!(USART2_ISR & USART2_ISR_TXE)) {
    }
    USART2_TDR = byte;
}
