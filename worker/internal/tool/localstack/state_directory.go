package localstack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// stateDirectory is the stack's directory, locked by one process.
type stateDirectory struct {
	root string
	lock *os.File
}

func openStateDirectory(dir string) (*stateDirectory, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	directory := &stateDirectory{root: root}
	for _, subdirectory := range []string{"run", "log"} {
		if err := os.MkdirAll(directory.joinPath(subdirectory), 0o700); err != nil {
			return nil, fmt.Errorf("%w; choose another directory with --dir", err)
		}
	}
	directory.lock, err = os.OpenFile(directory.joinPath("run", "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another directory with --dir", err)
	}
	// The kernel drops this lock however the process ends, so it is never stale.
	if err := syscall.Flock(int(directory.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		directory.lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another `seckill up` is using %s: stop it, or choose another directory with --dir", root)
		}
		return nil, fmt.Errorf("lock %s: %w", root, err)
	}
	directory.removeRuntimeFiles()
	return directory, nil
}

func (d *stateDirectory) joinPath(names ...string) string {
	return filepath.Join(d.root, filepath.Join(names...))
}

// removeRuntimeFiles removes the env and pid files, which indicate a running stack.
func (d *stateDirectory) removeRuntimeFiles() {
	_ = os.Remove(d.joinPath("env"))
	pidFiles, _ := fs.Glob(os.DirFS(d.root), "run/*.pid")
	for _, name := range pidFiles {
		_ = os.Remove(d.joinPath(name))
	}
}

func (d *stateDirectory) close() {
	d.removeRuntimeFiles()
	d.lock.Close()
}

// secrets are made at the first start and kept, because the servers' data and the buyers' tokens
// depend on them.
type secrets struct {
	Roles     Settings          `json:"roles"`
	Webhook   string            `json:"webhook"`
	Passwords map[string]string `json:"passwords"` // by server
}

func (d *stateDirectory) loadSecrets() (secrets, error) {
	path := d.joinPath("secrets.json")
	var storedSecrets secrets
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		storedSecrets = secrets{Roles: NewSecrets(), Webhook: NewWebhookSecret(), Passwords: map[string]string{}}
		for _, kind := range serverKinds {
			storedSecrets.Passwords[kind.name] = newSecret()
		}
		content, err = json.MarshalIndent(storedSecrets, "", "  ")
		if err != nil {
			return storedSecrets, err
		}
		return storedSecrets, writeAtomically(path, content)
	}
	if err != nil {
		return storedSecrets, err
	}
	if err := json.Unmarshal(content, &storedSecrets); err != nil {
		return storedSecrets, fmt.Errorf("%s is corrupt: %w", path, err)
	}
	for _, kind := range serverKinds {
		if storedSecrets.Passwords[kind.name] == "" {
			return storedSecrets, fmt.Errorf("%s is corrupt: it has no password for %s", path, kind.name)
		}
	}
	return storedSecrets, nil
}

// writeAtomically replaces path, so that neither a reader nor a power failure sees a partial file.
func writeAtomically(path string, content []byte) error {
	temporaryFile, err := os.OpenFile(path+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = temporaryFile.Write(content)
	if err := errors.Join(err, temporaryFile.Close()); err != nil {
		return err
	}
	return os.Rename(temporaryFile.Name(), path)
}
