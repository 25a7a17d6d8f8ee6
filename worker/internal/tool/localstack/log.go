package localstack

import (
	"bufio"
	"errors"
	"io"
	"os"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	maxLogMegabytes = 50
	maxLogBackups   = 4
	// logBufferBytes is the length of the longest line that is never split between two files.
	logBufferBytes = 256 << 10
	// logDrainTimeout bounds the wait for the end of the output, which a descendant of the child may keep open.
	logDrainTimeout = time.Second
)

// enableLogRotation bounds the size of LogPath and the number of its backups. Call it before Start.
func (p *Process) enableLogRotation() {
	p.rotatingLog = &lumberjack.Logger{Filename: p.LogPath, MaxSize: maxLogMegabytes, MaxBackups: maxLogBackups}
}

// openOutput returns the file that one run writes to: logFile itself, or a pipe to the rotating log.
// closeOutput must be called after the run, and returns when its output is written.
func (p *Process) openOutput(logFile *os.File) (output *os.File, closeOutput func(), err error) {
	if p.rotatingLog == nil {
		return logFile, func() {}, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copyDone := make(chan struct{})
	go func() {
		defer close(copyDone)
		copyLines(p.rotatingLog, reader)
	}()
	return writer, func() {
		writer.Close()
		_ = reader.SetReadDeadline(time.Now().Add(logDrainTimeout))
		<-copyDone
		reader.Close()
		p.rotatingLog.Close() // the next write reopens it
	}, nil
}

// copyLines writes one line at a time, so that rotation happens between lines. It ignores write errors: a full disk
// must not block the child or end it with SIGPIPE.
func copyLines(destination io.Writer, source io.Reader) {
	lines := bufio.NewReaderSize(source, logBufferBytes)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			_, _ = destination.Write(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}
