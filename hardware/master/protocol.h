// Frames of the sim_nodes master protocol (hardware/protocol.md), for any little-endian processor.
#pragma once
#include <stdint.h>
#include <string.h>

const uint8_t SYNC_FIRST = 0xA5, SYNC_SECOND = 0x5A, VERSION = 1;
enum : uint8_t { HELLO = 0x01, FORCE = 0x02, INFO = 0x81, STATE = 0x82 };
enum : uint32_t { BUTTON = 1, WATCHDOG = 2, SATURATED = 4 };

struct __attribute__((packed)) Frame {
  uint8_t sync[2], version, kind;
  uint16_t sequence;
  int32_t values[3];
  uint32_t flags, crc;
};

// CRC-32 as in zlib, four bits at a time.
inline uint32_t checksum(const Frame &frame) {
  static uint32_t table[16];
  if (!table[1]) {
    for (uint8_t nibble = 0; nibble < 16; nibble++) {
      uint32_t entry = nibble;
      for (uint8_t bit = 0; bit < 4; bit++) entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320UL : 0);
      table[nibble] = entry;
    }
  }
  const uint8_t *bytes = (const uint8_t *)&frame;
  uint32_t crc = 0xFFFFFFFFUL;
  for (uint8_t i = 0; i < sizeof frame - sizeof frame.crc; i++) {
    crc ^= bytes[i];
    crc = (crc >> 4) ^ table[crc & 15];
    crc = (crc >> 4) ^ table[crc & 15];
  }
  return ~crc;
}

inline void seal(Frame &frame) {
  frame.sync[0] = SYNC_FIRST;
  frame.sync[1] = SYNC_SECOND;
  frame.version = VERSION;
  frame.crc = checksum(frame);
}

// After a bad frame it moves on by one byte, so it skips no good one.
class Parser {
 public:
  Frame frame;  // whole and checked from when feed() returns true until its next call

  bool feed(uint8_t byte) {
    uint8_t *bytes = (uint8_t *)&frame;
    bytes[count++] = byte;
    uint8_t start = 0;
    if (count == sizeof frame) {
      if (checksum(frame) == frame.crc) {
        count = 0;
        return true;
      }
      start = 1;
    }
    while (start < count && !(bytes[start] == SYNC_FIRST &&
                              (start + 1 == count || bytes[start + 1] == SYNC_SECOND))) {
      start++;
    }
    count -= start;
    if (start) memmove(bytes, bytes + start, count);
    return false;
  }

 private:
  uint8_t count = 0;
};
