// Copies every frame that the firmware's parser accepts from standard input to standard output.
#include <stdio.h>

#include "protocol.h"

int main() {
  Parser parser;
  for (int byte; (byte = getchar()) != EOF;) {
    if (parser.feed(byte)) fwrite(&parser.frame, sizeof(Frame), 1, stdout);
  }
}
