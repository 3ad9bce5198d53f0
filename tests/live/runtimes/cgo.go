// With this file, the system's linker links the writer.
package main

// static int nothing(void) { return 0; }
import "C"

func init() {
	C.nothing()
}
