// Package listmap stores the access lists in shared memory, where one Go process writes them and nginx's workers read
// them without a lock. The reader, listmap.lua under lua/edge, declares the same memory layout.
package listmap

import (
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // salted and never shown; see fingerprint
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"seckill/worker/internal/domain/accesslist"
)

// header is at the start of the file.
type header struct {
	// table is generation<<32 | slots, or 0 until the lists are loaded.
	table atomic.Uint64
	salt  [16]byte
	// blockedSummary and allowed only grow. They let the reader skip lookups that cannot match any entry.
	blockedSummary, allowedSummary summary
}

type summary struct {
	buyers     atomic.Uint32
	ipv4, ipv6 prefixLengths
}

type prefixLengths struct {
	count   atomic.Uint32
	lengths [132]byte
}

func (p *prefixLengths) addLength(length byte) {
	if count := p.count.Load(); !slices.Contains(p.lengths[:count], length) {
		p.lengths[count] = length
		p.count.Store(count + 1)
	}
}

// Map is the writer's handle. It is not safe for concurrent use.
type Map struct {
	file       *os.File
	headerPage []byte
	header     *header
	// currentTable receives the changes. While it is being loaded, readers use published, which is older or nil.
	currentTable, publishedTable *table
	generation                   int64
	hashBuffer                   []byte
	// discardedSummary receives the summary updates that no reader needs.
	discardedSummary summary
}

// New returns an empty map. Readers treat it as not loaded until PublishTable.
func New() (*Map, error) {
	descriptor, err := unix.MemfdCreate("seckill-lists", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	listMap := &Map{file: os.NewFile(uintptr(descriptor), "lists")}
	listMap.headerPage, err = mapRegion(listMap.file, 0, int(unsafe.Sizeof(header{})))
	if err != nil {
		return nil, errors.Join(err, listMap.file.Close())
	}
	listMap.header = (*header)(unsafe.Pointer(&listMap.headerPage[0]))
	rand.Read(listMap.header.salt[:])
	return listMap, listMap.ResetTable()
}

// GetFile returns the memory file that nginx must inherit.
func (m *Map) GetFile() *os.File { return m.file }

// Close closes the writer's handle. The mappings of running readers remain valid.
func (m *Map) Close() error { return errors.Join(unix.Munmap(m.headerPage), m.file.Close()) }

// ResetTable starts a new, empty table. Readers keep using the published table until PublishTable.
func (m *Map) ResetTable() error { return m.replaceTable(0, func(*table) {}) }

func (m *Map) replaceTable(entryCount int, populateTable func(*table)) error {
	nextTable, err := newTable(m.file, m.generation+1, entryCount)
	if err != nil {
		return err
	}
	populateTable(nextTable)
	previousTable := m.currentTable
	m.currentTable, m.generation = nextTable, nextTable.generation
	if previousTable == m.publishedTable {
		return nil
	}
	return previousTable.releaseMemory()
}

// PublishTable makes the current table visible to readers, including each later change to it.
func (m *Map) PublishTable() error {
	previousTable := m.publishedTable
	if previousTable == m.currentTable {
		return nil
	}
	m.publishedTable = m.currentTable
	m.header.table.Store(uint64(m.publishedTable.generation)<<32 | uint64(len(m.publishedTable.slots)))
	return previousTable.releaseMemory()
}

// ApplyChanges adds, changes and removes entries.
func (m *Map) ApplyChanges(page accesslist.ListChanges, now time.Time) error {
	nowSeconds := uint32(now.Unix())
	if err := m.ensureCapacity(len(page.Changes), nowSeconds); err != nil {
		return err
	}
	for _, change := range page.Changes {
		expiresAt := uint32(math.MaxUint32)
		if change.Expires != 0 {
			expiresAt = uint32(min(change.Expires, math.MaxUint32))
		}
		value, err := m.updateSummary(change, expiresAt > nowSeconds)
		if err != nil {
			return err
		}
		m.currentTable.putEntry(m.computeFingerprint(change.List, value), change.ID, expiresAt, nowSeconds)
	}
	m.currentTable.expireIDs(page.RemovedIDs)
	return nil
}

func (m *Map) ensureCapacity(additionalCount int, nowSeconds uint32) error {
	oldTable := m.currentTable
	if oldTable.hasCapacity(additionalCount) {
		return nil
	}
	liveCount, wasPublished := 0, oldTable == m.publishedTable
	for range oldTable.iterateLiveSlots(nowSeconds) {
		liveCount++
	}
	err := m.replaceTable(liveCount+additionalCount, func(nextTable *table) {
		for id, entry := range oldTable.iterateLiveSlots(nowSeconds) {
			nextTable.putEntry(entry.key, id, entry.expiresAt.Load(), nowSeconds)
		}
	})
	if err != nil || !wasPublished {
		return err
	}
	return m.PublishTable()
}

// updateSummary records the entry's type in the header's summary, and returns the bytes of its lookup key. For a range
// these are its first address and its prefix length.
func (m *Map) updateSummary(change accesslist.ListChange, isActive bool) ([]byte, error) {
	listSummary := &m.discardedSummary
	switch {
	case !isActive:
	case change.List == accesslist.BlockedBuyers, change.List == accesslist.BlockedAddresses:
		listSummary = &m.header.blockedSummary
	case change.List == accesslist.AllowedBuyers, change.List == accesslist.AllowedAddresses:
		listSummary = &m.header.allowedSummary
	}
	if !change.List.IsAddressList() {
		listSummary.buyers.Store(1)
		return []byte(change.Value), nil
	}
	prefix, err := accesslist.ParseRange(change.Value)
	if err != nil {
		return nil, errors.New("an entry of " + string(change.List) + " " + err.Error())
	}
	if prefix.Addr().Is4() {
		listSummary.ipv4.addLength(byte(prefix.Bits()))
	} else {
		listSummary.ipv6.addLength(byte(prefix.Bits()))
	}
	return append(prefix.Addr().AsSlice(), byte(prefix.Bits())), nil
}

// computeFingerprint returns a 96-bit key. 64 bits depend on a salt that is private to the edge, so a client cannot
// construct a collision.
func (m *Map) computeFingerprint(list accesslist.List, value []byte) key {
	m.hashBuffer = append(append(append(append(m.hashBuffer[:0], m.header.salt[:]...), list...), 0), value...)
	digest := sha1.Sum(m.hashBuffer) //nolint:gosec // as above
	return key{
		hash:   crc32.ChecksumIEEE(m.hashBuffer[len(m.header.salt):]),
		digest: [2]uint32{binary.NativeEndian.Uint32(digest[:]), binary.NativeEndian.Uint32(digest[4:])},
	}
}
