package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/joho/godotenv"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// inconclusiveError marks a command that obtained no result, as opposed to one whose request was rejected.
type inconclusiveError struct{ error }

// ExitCode implements kong.ExitCoder. Every other failure exits with 1, and wrong usage with 80.
func (inconclusiveError) ExitCode() int { return 2 }

func (e inconclusiveError) Unwrap() error { return e.error }

// interruptedError has the conventional exit status for SIGINT.
type interruptedError struct{ error }

func (interruptedError) ExitCode() int { return 130 }

var errInterrupted = interruptedError{errors.New("interrupted")}

// wrapInterruptError reports a request that Ctrl-C cancelled as an interruption, not as an unreachable server.
func wrapInterruptError(ctx context.Context, err error) error {
	if _, isTransportError := errors.AsType[*url.Error](err); isTransportError && ctx.Err() != nil {
		return interruptedError{errors.New("interrupted; a change that was in progress may have taken effect")}
	}
	return err
}

// classifyError wraps an admin API error in inconclusiveError, unless it is a definite rejection of the request.
func classifyError(err error) error {
	problem, isProblem := errors.AsType[*adminapi.Problem](err)
	_, isUnreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return nil
	case isUnreachable:
		return inconclusiveError{fmt.Errorf("%w; check that Seckill runs at SECKILL_ADMIN_URL", err)}
	case !isProblem:
		return inconclusiveError{err}
	case problem.Status == http.StatusUnauthorized:
		return inconclusiveError{errors.New("the admin API does not accept this SECKILL_ADMIN_TOKEN")}
	case problem.Status >= http.StatusInternalServerError || problem.Code == adminapi.UnexpectedResponseCode:
		return inconclusiveError{err}
	}
	return err
}

// localSettings reads the env file that `seckill up` writes.
type localSettings struct {
	Directory string `name:"dir" default:".seckill" help:"Directory of a running 'seckill up', for missing settings."`
}

// resolveSetting returns flagValue or, if that is empty, the value of name in the local stack's env file.
func (s localSettings) resolveSetting(name, flagValue string) (string, error) {
	if flagValue != "" {
		return flagValue, nil
	}
	path := filepath.Join(s.Directory, "env")
	settings, err := godotenv.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", inconclusiveError{fmt.Errorf("read %s: %w", path, err)}
	}
	if settings[name] == "" {
		return "", inconclusiveError{fmt.Errorf(
			"%s is not set, nor in %s; set it, or point --dir at the directory of a running `seckill up`", name, path)}
	}
	return settings[name], nil
}

// resolveURL calls resolveSetting, and checks that the value is an HTTP URL.
func (s localSettings) resolveURL(name, flagValue string) (string, error) {
	value, err := s.resolveSetting(name, flagValue)
	if err != nil {
		return "", err
	}
	if !sale.IsValidURL(value) {
		return "", inconclusiveError{fmt.Errorf("%s must be an address such as http://127.0.0.1:8081, not %q", name, value)}
	}
	return value, nil
}

// adminClientSettings holds the settings of every command that calls the admin API.
type adminClientSettings struct {
	AdminURL      string `name:"admin-url" env:"SECKILL_ADMIN_URL" placeholder:"URL"`
	AdminToken    string `env:"SECKILL_ADMIN_TOKEN" placeholder:"TOKEN"`
	Operator      string `env:"SECKILL_OPERATOR,USER" default:"command line" placeholder:"NAME"`
	localSettings `embed:""`
}

func (s adminClientSettings) newAdminClient() (*adminapi.Client, error) {
	address, err := s.resolveURL("SECKILL_ADMIN_URL", s.AdminURL)
	if err != nil {
		return nil, err
	}
	// The local stack's token is never sent to another URL.
	if localURL, _ := s.resolveSetting("SECKILL_ADMIN_URL", ""); s.AdminToken == "" && address != localURL {
		return nil, inconclusiveError{fmt.Errorf("SECKILL_ADMIN_TOKEN is not set, and %s needs it", address)}
	}
	token, err := s.resolveSetting("SECKILL_ADMIN_TOKEN", s.AdminToken)
	if err != nil {
		return nil, err
	}
	client := adminapi.New(address, token)
	client.Operator = s.Operator
	return client, nil
}

// applyLocalSettings fills each empty setting from the local stack, unless SECKILL_ADMIN_URL names another deployment.
func (s adminClientSettings) applyLocalSettings(settings map[string]*string) {
	if localURL, _ := s.resolveSetting("SECKILL_ADMIN_URL", ""); s.AdminURL == "" || s.AdminURL == localURL {
		for name, value := range settings {
			*value, _ = s.resolveSetting(name, *value)
		}
	}
}

// outputSettings selects between table and JSON output.
type outputSettings struct {
	JSON bool `name:"json" help:"Print the result as JSON."`
}

func (s outputSettings) printResult(value any, writeTable func(*tabwriter.Writer)) error {
	if s.JSON {
		return printJSON(value, "  ")
	}
	writer := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	writeTable(writer)
	return writer.Flush()
}

func printJSON(value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := fmt.Print(escapeJSONForTerminal(text.String()))
	return err
}

// apiCommand holds the flags of a command that prints a response of the admin API.
type apiCommand struct {
	outputSettings      `embed:""`
	adminClientSettings `embed:""`
}

// callAndPrint runs call, and prints its response as JSON or with write.
func callAndPrint[Response any](
	command apiCommand, writeResponse func(io.Writer, *Response), callAPI func(*adminapi.Client) (Response, error),
) error {
	client, err := command.newAdminClient()
	if err != nil {
		return err
	}
	response, err := callAPI(client)
	if err != nil {
		return classifyError(err)
	}
	return command.printResult(response, func(writer *tabwriter.Writer) { writeResponse(writer, &response) })
}
