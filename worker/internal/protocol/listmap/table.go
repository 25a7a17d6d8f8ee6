package listmap

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// regionBytes is the size of each table generation's region in the sparse file. No region is reused.
	regionBytes = 1 << 32
	minSlots    = 1 << 14
	// A table is created at initialLoadFactor, and replaced by a larger one above maxLoadFactor.
	initialLoadFactor, maxLoadFactor = 0.65, 0.88
	slotsPerFilterWord               = 2
	// removedExpiry is in the past but not 0, so that the slot stays in its probe sequence.
	removedExpiry = 1
)

type key struct {
	hash   uint32
	digest [2]uint32
}

type slot struct {
	key
	// expiresAt is 0 in an empty slot. It is written last, and a key never changes.
	expiresAt atomic.Uint32
}

// table is a hash table with linear probing, preceded by a Bloom filter that fits in the CPU cache.
type table struct {
	file       *os.File
	generation int64
	memory     []byte
	// filter is inverted: an entry clears its two bits. A released table reads as zeros, so a stale reader gets no
	// false negative and repeats its lookup.
	filter []atomic.Uint32
	slots  []slot
	// ids has the accesslist.ListChange.ID of each slot. It follows the slots in memory, and readers do not map it.
	ids           []int64
	usedSlotCount int
}

func mapRegion(file *os.File, generation int64, size int) ([]byte, error) {
	// Preallocating makes a memory shortage an error here, instead of a SIGBUS at the first access.
	if err := unix.Fallocate(int(file.Fd()), 0, generation*regionBytes, int64(size)); err != nil {
		return nil, fmt.Errorf("allocate %d bytes for the lists: %w", size, err)
	}
	return unix.Mmap(int(file.Fd()), generation*regionBytes, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func newTable(file *os.File, generation int64, entryCount int) (*table, error) {
	wordCount := max(minSlots, int(float64(entryCount)/initialLoadFactor)) / slotsPerFilterWord
	slotCount, filterBytes := wordCount*slotsPerFilterWord, wordCount*int(unsafe.Sizeof(uint32(0)))
	const idBytes = int(unsafe.Sizeof(int64(0)))
	idsOffset := (filterBytes + slotCount*int(unsafe.Sizeof(slot{})) + idBytes - 1) / idBytes * idBytes
	size := idsOffset + slotCount*idBytes
	if size > regionBytes {
		return nil, fmt.Errorf("%d entries exceed the capacity of the lists", entryCount)
	}
	memory, err := mapRegion(file, generation, size)
	if err != nil {
		return nil, err
	}
	for i := range filterBytes {
		memory[i] = 0xff
	}
	return &table{
		file: file, generation: generation, memory: memory,
		filter: unsafe.Slice((*atomic.Uint32)(unsafe.Pointer(&memory[0])), wordCount),
		slots:  unsafe.Slice((*slot)(unsafe.Pointer(&memory[filterBytes])), slotCount),
		ids:    unsafe.Slice((*int64)(unsafe.Pointer(&memory[idsOffset])), slotCount),
	}, nil
}

func (t *table) hasCapacity(additionalCount int) bool {
	return float64(t.usedSlotCount+additionalCount) <= maxLoadFactor*float64(len(t.slots))
}

func (t *table) putEntry(entryKey key, id int64, expiresAt, now uint32) {
	i := int(entryKey.hash) % len(t.slots)
	for ; t.slots[i].expiresAt.Load() != 0; i = (i + 1) % len(t.slots) {
		if t.slots[i].key == entryKey {
			t.ids[i] = id
			t.slots[i].expiresAt.Store(expiresAt)
			return
		}
	}
	if expiresAt > now {
		t.slots[i].key, t.ids[i] = entryKey, id
		t.slots[i].expiresAt.Store(expiresAt)
		t.filter[int(entryKey.hash)%len(t.filter)].And(^(1<<(entryKey.hash>>27) | 1<<(entryKey.hash>>22&31)))
		t.usedSlotCount++
	}
}

// expireIDs expires the entries with the given ids, which it sorts. It scans the table, which has no index by id.
func (t *table) expireIDs(ids []int64) {
	if len(ids) == 0 {
		return
	}
	slices.Sort(ids)
	for i, id := range t.ids {
		if id < ids[0] || id > ids[len(ids)-1] {
			continue
		}
		if _, isFound := slices.BinarySearch(ids, id); isFound {
			t.slots[i].expiresAt.Store(removedExpiry)
		}
	}
}

func (t *table) iterateLiveSlots(now uint32) iter.Seq2[int64, *slot] {
	return func(yield func(int64, *slot) bool) {
		for i := range t.slots {
			if t.slots[i].expiresAt.Load() > now && !yield(t.ids[i], &t.slots[i]) {
				return
			}
		}
	}
}

// releaseMemory frees the table's memory immediately, even while readers have it mapped.
func (t *table) releaseMemory() error {
	if t == nil {
		return nil
	}
	const mode = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	return errors.Join(unix.Munmap(t.memory),
		unix.Fallocate(int(t.file.Fd()), mode, t.generation*regionBytes, regionBytes))
}
