package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"golang.org/x/text/runes"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isNonGraphic matches control characters, including their 8-bit forms, and bidirectional or zero-width characters.
func isNonGraphic(char rune) bool { return !strconv.IsGraphic(char) }

// quoteIfUnprintable prevents user-supplied text from injecting escape sequences, table cells or rows.
func quoteIfUnprintable(text string) string {
	if strings.ContainsFunc(text, isNonGraphic) {
		return strconv.Quote(text)
	}
	return text
}

// terminalSanitizer replaces non-graphic characters with spaces, except line feeds and tabs.
var terminalSanitizer = runes.Map(func(char rune) rune {
	if char != '\n' && char != '\t' && isNonGraphic(char) {
		return ' '
	}
	return char
})

// escapeJSONForTerminal replaces the non-graphic characters in JSON text with \u escapes, which changes no value.
func escapeJSONForTerminal(text string) string {
	var escapedJSON strings.Builder
	for _, char := range text {
		if char == '\n' || !isNonGraphic(char) {
			escapedJSON.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&escapedJSON, `\u%04x`, unit)
		}
	}
	return escapedJSON.String()
}

// sanitizedError applies terminalSanitizer to a message that may contain user or server text. It keeps the exit status.
type sanitizedError struct{ error }

func (e sanitizedError) Error() string { return terminalSanitizer.String(e.error.Error()) }

func (e sanitizedError) Unwrap() error { return e.error }

// writeRow writes one line of a table.
func writeRow(writer io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if timestamp, isTime := cell.(time.Time); isTime {
			cell = timestamp.Format(time.RFC3339)
		}
		texts[i] = quoteIfUnprintable(fmt.Sprint(cell))
	}
	fmt.Fprintln(writer, strings.Join(texts, "\t"))
}

// writeTableHeader writes an empty line and columns, unless rowCount is 0.
func writeTableHeader(writer io.Writer, rowCount int, columns string) {
	if rowCount > 0 {
		fmt.Fprintf(writer, "\n%s\n", columns)
	}
}

// writeField writes name and value as a row, unless value is the zero value.
func writeField[T comparable](writer io.Writer, name string, value T) {
	if value != *new(T) {
		writeRow(writer, name, value)
	}
}

// formatOptional returns a table cell for value, which is "-" for the zero value.
func formatOptional[T comparable](value T) string {
	if value == *new(T) {
		return "-"
	}
	return fmt.Sprint(value)
}

// newProgress returns a progress bar that is shown only on a terminal, and cleared on Close. With total -1 it is a
// spinner.
func newProgress(total int, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetDescription(description), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish(),
	)
}

// reportUnchanged writes to standard error, so that it is also shown with --json.
func reportUnchanged(reason string) { fmt.Fprintf(os.Stderr, "Nothing changed: %s.\n", reason) }

// confirmationFlags is embedded in the commands that have irreversible effects.
type confirmationFlags struct {
	Yes bool `short:"y" help:"Skip the confirmation prompt."`
}

func (c confirmationFlags) confirmAction(ctx context.Context, action string) error {
	if c.Yes {
		return nil
	}
	if !isTerminal(os.Stdin) {
		return fmt.Errorf("add --yes to %s; it cannot be undone", action)
	}
	fmt.Fprintf(os.Stderr, "This cannot be undone. Type yes to %s: ", action)
	input := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // EOF yields a line other than "yes"
		input <- line
	}()
	select {
	case line := <-input:
		if strings.EqualFold(strings.TrimSpace(line), "yes") {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
