/* Runs the firmware in simavr, no faster than real time, with its UART on a pseudo-terminal.
 *
 * Prints the terminal's path. Then each line on standard input, "x y z button", moves the encoders
 * to those counts and is answered by "pwm_x pwm_y pwm_z microseconds": the signed duties, and the
 * simulated time from the last byte received until the motors last went off. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pty.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { CYCLES_PER_US = 16, SLICE_US = 100 };
enum { PORTB = 0x25, PORTD = 0x2B, TCCR1A = 0x80, OCR1A = 0x88, OCR1B = 0x8A, TCCR2A = 0xB0, OCR2A = 0xB3 };

static avr_t *avr;
static int wire, ready = 1, replied;
static uint8_t reply[256];

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) { reply[replied++ & 255] = value; }
static void on_flow(avr_irq_t *irq, uint32_t value, void *go) { ready = go != NULL; }
static avr_irq_t *uart(int line) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line); }

static void drive_pin(char port, int pin, int level) {
  static uint8_t levels[2];
  uint8_t *held = &levels[port - 'C'];
  *held = (*held & ~(1 << pin)) | level << pin;
  avr_ioport_external_t outside = {.name = port, .mask = port == 'C' ? 0x3F : 0x04, .value = *held};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &outside);
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), pin), level);
}

static int duty(int axis) {
  const uint8_t *memory = avr->data;
  const int timed[] = {memory[TCCR1A] & 0x80, memory[TCCR1A] & 0x20, memory[TCCR2A] & 0x80};
  const int compare[] = {OCR1A, OCR1B, OCR2A};
  const int forward[] = {memory[PORTD] & 0x10, memory[PORTD] & 0x80, memory[PORTB] & 0x01};
  int level = timed[axis] ? memory[compare[axis]] : 255 * (memory[PORTB] >> (axis + 1) & 1);
  return forward[axis] ? level : -level;
}

static double wall_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
  static elf_firmware_t firmware;
  if (argc < 2 || elf_read_firmware(argv[1], &firmware)) return 1;
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  firmware.frequency = CYCLES_PER_US * 1000000;
  avr_load_firmware(avr, &firmware);
  uint32_t no_console = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console);
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, avr);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, NULL);

  int far_end, count[3] = {0}, target[3] = {0}, button = 0, pushing = 0;
  struct termios raw = {0};
  cfmakeraw(&raw);
  openpty(&wire, &far_end, NULL, &raw, NULL);
  fcntl(wire, F_SETFL, O_NONBLOCK);
  fcntl(0, F_SETFL, O_NONBLOCK);
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("port %s\n", ttyname(far_end));

  avr_cycle_count_t heard = 0, cut_after = 0;
  double due = wall_us();
  for (long slice = 0;; slice++) {
    for (int axis = 0; axis < 3; axis++) {
      count[axis] += (target[axis] > count[axis]) - (target[axis] < count[axis]);
      int phase = count[axis] & 3, gray = phase ^ phase >> 1;
      drive_pin('C', 2 * axis, gray & 1);
      drive_pin('C', 2 * axis + 1, gray >> 1);
    }
    drive_pin('D', 2, !button);
    uint8_t bytes[10]; /* what 1 Mbaud carries in a slice */
    for (int got = ready ? read(wire, bytes, sizeof bytes) : 0, i = 0; i < got; i++) {
      avr_raise_irq(uart(UART_IRQ_INPUT), bytes[i]);
      heard = avr->cycle;
    }
    for (avr_cycle_count_t end = avr->cycle + SLICE_US * CYCLES_PER_US; avr->cycle < end;) {
      if (avr_run(avr) == cpu_Crashed) return 2;
    }
    if (replied && write(wire, reply, replied) < 0) perror("reply dropped");
    replied = 0;

    int was_pushing = pushing;
    pushing = duty(0) || duty(1) || duty(2);
    if (was_pushing && !pushing) cut_after = avr->cycle - heard;
    if (slice % 10) continue;

    char line[128] = {0};
    int got = read(0, line, sizeof line - 1);
    if (got == 0) return 0;
    if (got > 0 && sscanf(line, "%d %d %d %d", target, target + 1, target + 2, &button) == 4) {
      printf("%d %d %d %ld\n", duty(0), duty(1), duty(2), (long)(cut_after / CYCLES_PER_US));
    }
    double early = (due += 10 * SLICE_US) - wall_us();
    if (early > 0) usleep(early);
    if (early < -5000) due = wall_us();
  }
}
