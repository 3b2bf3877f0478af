/* An Uno with an MPU6050 on its I2C bus. Usage: mpu6050_uno FIRMWARE.elf MOTION LOG
 *
 * MOTION holds a row of six floats, in g and degrees a second, for each millisecond. During a row
 * of NaN the sensor has no power. LOG gets the microsecond of each reading, and the filter setting.
 * Time starts with the first byte from the host, and stands still when the motion ends. */
#define main runner_main
#include "simavr_runner.c"
#undef main

#include <math.h>
#include <simavr/avr_twi.h>
#include <string.h>

enum { ADDRESS = 0x68, CONFIG = 0x1A, GYRO_CONFIG = 0x1B, ACCEL_CONFIG = 0x1C };
enum { FIRST_DATA = 0x3B, PWR_MGMT_1 = 0x6B, ASLEEP = 0x40 };
enum { CYCLES_A_MICROSECOND = 16, LONGEST_MOTION = 300000 };

static float motion[LONGEST_MOTION][6];
static size_t rows;
static FILE *readings;
static uint8_t registers[256], pointer, selected;
static bool has_pointer;

static size_t millisecond(const avr_t *avr) {
    return avr->cycle / CYCLES_A_MICROSECOND / 1000;
}

static void power_on(void) {
    memset(registers, 0, sizeof registers);
    registers[PWR_MGMT_1] = ASLEEP;
}

static void measure(const float *row) {
    const float a_g = 16384 >> (registers[ACCEL_CONFIG] >> 3 & 3);
    const float a_degree =
        (const float[]){131, 65.5f, 32.8f, 16.4f}[registers[GYRO_CONFIG] >> 3 & 3];
    for (int word = 0; word < 7; word++) {
        const float exact = word < 3   ? row[word] * a_g
                            : word > 3 ? row[word - 1] * a_degree
                                       : -4000;
        const long count = lrintf(fminf(fmaxf(exact, -32768), 32767));
        registers[FIRST_DATA + 2 * word] = (uint8_t)(count >> 8);
        registers[FIRST_DATA + 2 * word + 1] = (uint8_t)count;
    }
}

static void on_bus(avr_irq_t *irq, uint32_t value, void *chip) {
    (void)irq;
    avr_t *avr = chip;
    avr_irq_t *reply = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
    const avr_twi_msg_t message = (avr_twi_msg_irq_t){.u.v = value}.u.twi;
    const float *row = motion[millisecond(avr)];
    if (message.msg & (TWI_COND_START | TWI_COND_STOP)) {
        selected = message.msg & TWI_COND_START && message.addr >> 1 == ADDRESS ? message.addr : 0;
        has_pointer = false;
    }
    if (isnan(row[0]) || !selected) {
        return;
    }
    if (message.msg & TWI_COND_READ) {
        if (pointer == FIRST_DATA && !(registers[PWR_MGMT_1] & ASLEEP)) {
            measure(row);
            fprintf(readings, "%lu %u\n", avr->cycle / CYCLES_A_MICROSECOND, registers[CONFIG]);
        }
        avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_READ, selected, registers[pointer++]));
        return;
    }
    if (message.msg & TWI_COND_WRITE && has_pointer) {
        registers[pointer++] = message.data;
    } else if (message.msg & TWI_COND_WRITE) {
        pointer = message.data;
        has_pointer = true;
    }
    avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_ACK, selected, 1));
}

static void run_instruction(avr_t *avr) {
    const size_t now = millisecond(avr);
    if (now >= rows) {
        polls_before_idle = 0;
        return;
    }
    if (isnan(motion[now][0])) {
        power_on();
    }
    avr_callback_run_raw(avr);
}

int main(int argc, char **argv) {
    static elf_firmware_t firmware;
    take_over_output();
    if (argc != 4 || elf_read_firmware(argv[1], &firmware) != 0) {
        return EXIT_FAILURE;
    }
    rows = fread(motion, sizeof *motion, LONGEST_MOTION - 1, fopen(argv[2], "rb"));
    readings = fopen(argv[3], "w");
    setvbuf(readings, NULL, _IOLBF, 0);
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    firmware.frequency = CYCLES_A_MICROSECOND * 1000000;
    avr_load_firmware(avr, &firmware);
    power_on();
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus,
                            avr);
    avr->run = run_instruction;
    poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
    return run_until_input_ends(avr);
}
