"""Usage: python writer.py FILE

Appends pages to FILE: 3 from one function, and 5 from another in a forked child.
"""
import os
import sys


def append_pages(fd, count):
    for _ in range(count):
        os.write(fd, bytes(4096))


def in_parent(fd):
    append_pages(fd, 3)


def in_child(fd):
    append_pages(fd, 5)


def main():
    fd = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
    in_parent(fd)
    child = os.fork()
    if not child:
        in_child(fd)
        os._exit(0)
    os.wait()
    os.fsync(fd)
    print(os.getpid(), child)


main()
