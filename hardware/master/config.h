// Everything that differs between home-built masters. hardware/README.md tells how to find it.
#pragma once

const uint8_t AXES = 3;  // 1 to 3: x, then y, then z

// Travel of the handle for one encoder count (four to a line), in micrometres.
// Negate one to reverse its axis.
const float MICROMETRES_PER_COUNT[3] = {20.0, 20.0, 20.0};

// Force at the handle at full PWM, in newtons. Negate one if its motor pushes the wrong way.
const float NEWTONS_AT_FULL_PWM[3] = {5.0, 5.0, 5.0};

const float FORCE_LIMIT = 3.0;  // N, whatever the host asks for
const uint8_t WATCHDOG_MS = 15;  // without a force frame, after which the motors are cut

// The encoders are fixed on A0 to A5, two pins an axis. PWM pins must be among 3, 9, 10 and 11.
const uint8_t PWM_PIN[3] = {9, 10, 11};
const uint8_t DIRECTION_PIN[3] = {4, 7, 8};
const uint8_t BUTTON_PIN = 2;  // to ground while pressed
