#include "capture/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"

/* Giving room back after each record would pass a cache line to and fro with the probes. */
#define RELEASE_BYTES 65536

/* The data repeats after its end, so that a record that wraps reads straight on. */
static size_t producer_bytes(const struct ring *ring)
{
	return getpagesize() + ring->size + MAX(ring->max_record_bytes, (size_t)getpagesize());
}

struct error *ring_map(struct ring *ring)
{
	size_t page = getpagesize();
	void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (consumer == MAP_FAILED)
		return error_system(errno, "cannot map a ring buffer");
	ring->consumer = consumer;
	char *producer = mmap(NULL, producer_bytes(ring), PROT_READ, MAP_SHARED, ring->fd, page);
	if (producer == MAP_FAILED)
		return error_system(errno, "cannot map a ring buffer");
	ring->producer = (const unsigned long *)producer;
	ring->data = producer + page;
	return NULL;
}

void ring_unmap(struct ring *ring)
{
	size_t page = getpagesize();
	if (ring->consumer)
		munmap(ring->consumer, page);
	if (ring->producer)
		munmap((void *)ring->producer, producer_bytes(ring));
}

void ring_mark_end(struct ring *ring)
{
	ring->end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

struct error *ring_read(struct ring *ring, ring_visitor visit, void *context, bool *reached)
{
	unsigned long position = *ring->consumer, released = position;
	while (position != ring->end) {
		const char *header = ring->data + (position & (ring->size - 1));
		uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
		if (length & BPF_RINGBUF_BUSY_BIT) {
			*reached = false;
			break;
		}
		if (!(length & BPF_RINGBUF_DISCARD_BIT))
			TRY(visit(context, header + BPF_RINGBUF_HDR_SZ));
		length &= ~BPF_RINGBUF_DISCARD_BIT;
		position += (BPF_RINGBUF_HDR_SZ + length + 7) & ~7UL;
		if (position - released >= RELEASE_BYTES)
			__atomic_store_n(ring->consumer, released = position, __ATOMIC_RELEASE);
	}
	__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
	return NULL;
}
