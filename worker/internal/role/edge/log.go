package edge

import (
	"bytes"
	"context"
	"log/slog"
	"regexp"
	"strings"
)

// nginxLogWriter forwards each line of nginx's error log to slog.
type nginxLogWriter struct{ buffer []byte }

func (l *nginxLogWriter) Write(text []byte) (int, error) {
	l.buffer = append(l.buffer, text...)
	completeLength := bytes.LastIndexByte(l.buffer, '\n') + 1
	for line := range strings.Lines(string(l.buffer[:completeLength])) {
		level, message := parseNginxLogLine(line)
		slog.Log(context.Background(), level, "nginx", "text", message)
	}
	l.buffer = l.buffer[completeLength:]
	return len(text), nil
}

var (
	timestampPattern = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d `)
	// nginx logs the request line and the referrer, which may contain a buyer token.
	quotedRequestPattern = regexp.MustCompile(`, (request|referrer): ".*`)
)

func parseNginxLogLine(line string) (slog.Level, string) {
	line = quotedRequestPattern.ReplaceAllString(timestampPattern.ReplaceAllString(strings.TrimSpace(line), ""), "")
	if strings.HasPrefix(line, "[warn]") {
		return slog.LevelWarn, line
	}
	return slog.LevelError, line
}
