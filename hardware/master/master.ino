// A force-feedback master of one to three linear axes, for the ATmega328P (Uno, Nano).
// SPDX-License-Identifier: Apache-2.0
#include <Arduino.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#include "config.h"
#include "protocol.h"

static volatile int32_t counts[3];
static volatile uint8_t lastPins;
static Parser parser;
static uint16_t lastSequence;
static uint32_t lastForceAt;
static bool tripped = true;

ISR(PCINT1_vect) {
  // By the old and new levels of A and B. A change of both is a missed count, and has no direction.
  static const int8_t STEP[16] = {0, 1, -1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 0, -1, 1, 0};
  uint8_t before = lastPins, now = PINC;
  lastPins = now;
  for (uint8_t axis = 0; axis < AXES; axis++, before >>= 2, now >>= 2) {
    counts[axis] += STEP[(before & 3) << 2 | (now & 3)];
  }
}

static void cutMotors() {
  for (uint8_t axis = 0; axis < AXES; axis++) analogWrite(PWM_PIN[axis], 0);
  tripped = true;
}

// Scales all axes together, so that a limit never bends the force. Returns whether it had to.
static bool pushWith(const Frame &frame) {
  float duty[3], squared = 0, excess = 1;
  for (uint8_t axis = 0; axis < AXES; axis++) {
    float newtons = frame.values[axis] * 1e-6;
    squared += newtons * newtons;
    duty[axis] = newtons / NEWTONS_AT_FULL_PWM[axis];
    excess = fmax(excess, fabs(duty[axis]));
  }
  if (squared > FORCE_LIMIT * FORCE_LIMIT) excess = fmax(excess, sqrt(squared) / FORCE_LIMIT);
  const float gain = 255 / excess;
  for (uint8_t axis = 0; axis < AXES; axis++) {
    digitalWrite(DIRECTION_PIN[axis], duty[axis] > 0);
    analogWrite(PWM_PIN[axis], (int)(fabs(duty[axis]) * gain + 0.5));
  }
  return excess > 1;
}

static void answer(const Frame &request) {
  Frame reply = {};
  reply.sequence = request.sequence;
  const bool inOrder = tripped || (int16_t)(request.sequence - lastSequence) > 0;
  if (request.kind == HELLO) {
    cutMotors();
    reply.kind = INFO;
    reply.values[0] = AXES;
    reply.values[1] = FORCE_LIMIT * 1e6;
    reply.values[2] = WATCHDOG_MS;
  } else if (request.kind == FORCE && request.version == VERSION && inOrder) {
    reply.kind = STATE;
    if (tripped) reply.flags |= WATCHDOG;
    if (pushWith(request)) reply.flags |= SATURATED;
    if (!digitalRead(BUTTON_PIN)) reply.flags |= BUTTON;
    for (uint8_t axis = 0; axis < AXES; axis++) {
      int32_t count;
      ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { count = counts[axis]; }
      reply.values[axis] = lround(count * MICROMETRES_PER_COUNT[axis]);
    }
    tripped = false;
    lastForceAt = micros();
  } else {
    return;
  }
  lastSequence = request.sequence;
  seal(reply);
  if (Serial.availableForWrite() >= (int)sizeof reply) Serial.write((uint8_t *)&reply, sizeof reply);
}

void setup() {
  MCUSR = 0;
  wdt_enable(WDTO_30MS);  // resets the chip, and so frees the motors, if this program hangs
  for (uint8_t axis = 0; axis < AXES; axis++) {
    pinMode(DIRECTION_PIN[axis], OUTPUT);
    pinMode(A0 + 2 * axis, INPUT_PULLUP);
    pinMode(A1 + 2 * axis, INPUT_PULLUP);
  }
  cutMotors();
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  TCCR1B = (TCCR1B & ~7) | 1;  // PWM at 31 kHz, which is neither heard nor felt
  TCCR2B = (TCCR2B & ~7) | 1;
  lastPins = PINC;
  PCMSK1 = (1 << 2 * AXES) - 1;
  PCICR |= 1 << PCIE1;
  Serial.begin(1000000);
}

void loop() {
  wdt_reset();
  if (!tripped && micros() - lastForceAt > WATCHDOG_MS * 1000UL) cutMotors();
  for (uint8_t taken = 0; taken < sizeof(Frame) && Serial.available(); taken++) {
    if (parser.feed(Serial.read())) answer(parser.frame);
  }
}
