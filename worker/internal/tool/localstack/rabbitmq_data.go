package localstack

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// brokerData protects a broker's data directory against a crash while its queues are new. RabbitMQ confirms
// a quorum queue up to a second before it saves the queue's name, and a queue that loses its name
// never elects a leader again.
type brokerData struct{ ServerConfig }

// unfinishedMarkerFile exists from the first start in a directory until the queues have been saved.
const unfinishedMarkerFile = "unfinished"

// An Erlang DETS file has a 32-bit flag at this offset, which is 0 while it has unsaved changes.
const detsSavedOffset = 8

func (d brokerData) getPath() string { return filepath.Join(d.Dir, "data") }

// prepareDirectory deletes the data of an interrupted first start.
func (d brokerData) prepareDirectory() error {
	if _, err := os.Stat(filepath.Join(d.Dir, unfinishedMarkerFile)); err == nil {
		return os.RemoveAll(d.getPath())
	}
	if _, err := os.Stat(d.getPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return d.writeFile(unfinishedMarkerFile, "")
}

// markInitialized fails until the broker has saved the queues that were declared so far.
func (d brokerData) markInitialized() error {
	names, err := os.ReadFile(filepath.Join(d.getPath(), rabbitNode, "quorum", rabbitNode, "names.dets"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(names) >= detsSavedOffset+4 && binary.BigEndian.Uint32(names[detsSavedOffset:]) == 0 {
		return errors.New("its queues are not saved yet")
	}
	return os.RemoveAll(filepath.Join(d.Dir, unfinishedMarkerFile))
}
