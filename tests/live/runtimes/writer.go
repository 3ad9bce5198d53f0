// Usage: writer FILE
// Appends pages to FILE from several stacks, and prints each as Go's own runtime sees it.
package main

import (
	"os"
	"runtime"
	"syscall"
)

type store struct{ fd int }

var page = make([]byte, 4096)

//go:noinline
func (s *store) appendPages(count int) {
	for i := 0; i < count; i++ {
		if _, err := syscall.Write(s.fd, page); err != nil {
			panic(err)
		}
	}
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	stack := ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		stack = frame.Function + ";" + stack
	}
	println(count, stack[:len(stack)-1])
}

// In C, this name would be that of a part of main.
//
//go:noinline
func cold(s *store) {
	s.appendPages(3)
}

//go:noinline
func recurse(s *store, depth int) {
	if depth == 0 {
		s.appendPages(5)
	} else {
		recurse(s, depth-1)
	}
}

var shared store
var done = make(chan bool)

func inGoroutine() {
	shared.appendPages(7)
	done <- true
}

func main() {
	fd, err := syscall.Open(os.Args[1], syscall.O_WRONLY|syscall.O_CREAT|syscall.O_DIRECT, 0644)
	if err != nil {
		panic(err)
	}
	shared.fd = fd
	cold(&shared)
	recurse(&shared, 20)
	go inGoroutine()
	<-done
}
