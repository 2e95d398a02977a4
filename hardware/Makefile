# Builds the sketch without the Arduino IDE, from Debian's gcc-avr, avr-libc and arduino-core-avr.
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
OUT ?= build
CORE := $(ARDUINO)/cores/arduino
FLAGS := -mmcu=atmega328p -DF_CPU=16000000UL -DARDUINO=10819 -O2 -ffunction-sections -fdata-sections \
	-I$(CORE) -I$(ARDUINO)/variants/standard
C_PARTS := wiring wiring_analog wiring_digital hooks
CPP_PARTS := main abi Print HardwareSerial HardwareSerial0

$(OUT)/master.hex: $(OUT)/master.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(OUT)/master.elf: $(wildcard master/*)
	mkdir -p $(OUT)
	avr-gcc $(FLAGS) -std=gnu11 -nostdlib -r -o $(OUT)/core.o $(C_PARTS:%=$(CORE)/%.c)
	avr-g++ $(FLAGS) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics -Wl,--gc-sections -o $@ \
		$(OUT)/core.o $(CPP_PARTS:%=$(CORE)/%.cpp) -x c++ master/master.ino -lm
