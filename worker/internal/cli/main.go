// Package cli implements the seckill command line: the commands that start the roles, and the operator's tools.
package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"seckill/worker/internal/platform/version"
)

// Headings under which --help lists the commands.
const (
	groupRun   = "Run the system:"
	groupSales = "Manage sales:"
)

type commonFlags struct {
	Version  kong.VersionFlag `help:"Print the version."`
	LogLevel slog.Level       `env:"SECKILL_LOG_LEVEL" default:"info"`
}

// BeforeResolve is a kong hook. It runs after --help and --version, and before a missing setting is reported.
func (*commonFlags) BeforeResolve(kongCtx *kong.Context) error {
	if err := checkSettingNames(os.Environ(), listSettingNames(kongCtx.Model)); err != nil {
		return inconclusiveError{err}
	}
	return nil
}

// AfterApply is a kong hook.
func (*commonFlags) AfterApply(kongCtx *kong.Context) error { return checkDurations(kongCtx.Flags()) }

var commands []kong.Option

// registerCommand adds a command; each command's file calls it.
func registerCommand(name, group, help string, command any) {
	commands = append(commands, kong.DynamicCommand(name, help, group, command))
}

func newParser(ctx context.Context, flags *commonFlags) *kong.Kong {
	return kong.Must(flags, append(commands,
		kong.Name("seckill"),
		kong.Vars{"version": "seckill " + version.String(), "queue": defaultQueue},
		longFlagHelp,
		kong.PostBuild(applySettingHelp),
		kong.Description("Allocates limited stock to buyers in a flash sale."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
}

// Main runs the command line and exits on failure.
func Main() {
	var flags commonFlags
	ctx, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	parser := newParser(ctx, &flags)
	kongCtx, err := parser.Parse(os.Args[1:])
	// kong's wrapper would replace the exit status of a hook's error with its own.
	if hookErr, isFromHook := errors.AsType[inconclusiveError](err); isFromHook {
		err = hookErr
	}
	parser.FatalIfErrorf(err)
	configureGC(kongCtx.Command())
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: flags.LogLevel})))
	err = wrapInterruptError(ctx, kongCtx.Run())
	stopSignals()
	if err != nil {
		kongCtx.FatalIfErrorf(sanitizedError{err})
	}
}
