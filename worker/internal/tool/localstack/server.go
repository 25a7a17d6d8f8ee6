package localstack

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// ServerConfig holds a private server's directories and password.
type ServerConfig struct {
	Dir      string // absolute; made if missing, and its data is kept from one start to the next
	LogDir   string
	Password string // letters and digits; the same at every start on one Dir
}

// Server is a private server that listens on a free loopback port.
type Server struct {
	URL     string // with credentials; a DSN for MySQL
	Process *Process

	auxiliaryProcesses []*Process                  // start before Process and stop after it
	installData        func(context.Context) error // initializes the data directory on the first start
	checkPersisted     func() error                // fails while a crash would lose the state that the roles initialized
}

// Start returns when the server accepts its URL. Call Stop also after an error.
func (s *Server) Start(ctx context.Context) error {
	if s.installData != nil {
		if err := s.installData(ctx); err != nil {
			return err
		}
	}
	for _, process := range s.listProcesses() {
		if err := process.StartReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// WaitUntilPersisted returns when what the roles set up at their start would survive the server's crash.
func (s *Server) WaitUntilPersisted(ctx context.Context) error {
	if s.checkPersisted == nil {
		return nil
	}
	return s.Process.waitForProbe(ctx, func(context.Context) error { return s.checkPersisted() })
}

// Stop shuts the server down cleanly.
func (s *Server) Stop() {
	for _, process := range slices.Backward(s.listProcesses()) {
		process.Stop()
	}
}

// Kill sends SIGKILL to the server's processes. Use it when the data will be discarded.
func (s *Server) Kill() {
	for _, process := range slices.Backward(s.listProcesses()) {
		process.Kill()
	}
}

func (s *Server) listProcesses() []*Process {
	return append(slices.Clone(s.auxiliaryProcesses), s.Process)
}

// newProcess gives the child a minimal environment, with none of the roles' secrets and none of the
// settings meant for a system-wide server.
func (c ServerConfig) newProcess(name string, command ...string) *Process {
	return &Process{
		Name:    name,
		Command: command,
		Env:     []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir, "LANG=C.UTF-8"},
		Dir:     c.Dir,
		LogPath: filepath.Join(c.LogDir, name+".log"),
	}
}

// writeFile writes a file in the server's directory, which keeps a password off the command line.
func (c ServerConfig) writeFile(name, content string) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Dir, name), []byte(content), 0o600)
}
