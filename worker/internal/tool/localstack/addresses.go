package localstack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// portOffsets are the fixed offsets from --port of the servers that are opened in a browser. Others get free ports.
var portOffsets = map[string]int{"edge": 0, "admin": 1, "shop": 2}

// MaxPort is the highest port that the edge can have.
const MaxPort = 65535 - 2

// portReleaseTimeout covers the time for which the children of a killed stack still hold their ports.
const portReleaseTimeout = 2 * time.Second

func (s *Stack) assignRoleAddresses() error {
	for _, role := range Roles {
		listener, address, err := s.openListener(role)
		if err != nil {
			return err
		}
		// The listener stays open until all addresses are assigned, so that two roles cannot get the same port.
		defer listener.Close()
		s.Settings[GetListenSettingName(role)] = address
		s.Settings[GetURLSettingName(role)] = FormatURL(address)
	}
	return nil
}

// GetURLSettingName returns the name of the setting that holds a role's URL.
func GetURLSettingName(role string) string { return settingPrefix + strings.ToUpper(role) + "_URL" }

// ListenShop opens the port of a shop that runs beside the stack.
func (s *Stack) ListenShop() (net.Listener, error) {
	listener, _, err := s.openListener("shop")
	return listener, err
}

func (s *Stack) openListener(name string) (listener net.Listener, address string, err error) {
	address, hint := s.Settings[GetListenSettingName(name)], "change "+GetListenSettingName(name)
	if address == "" {
		hint = "choose another port with --port (0 picks free ones)"
		offset, hasFixedPort := portOffsets[name]
		port := s.port + offset
		if !hasFixedPort || s.port == 0 {
			port, err = ReserveFreePort()
			if err != nil {
				return nil, "", err
			}
		}
		address = FormatAddress(port)
	}
	listener, err = backoff.Retry(context.Background(), func() (net.Listener, error) {
		listener, err := net.Listen("tcp", address)
		if err != nil && !errors.Is(err, syscall.EADDRINUSE) {
			return nil, backoff.Permanent(err)
		}
		return listener, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(probeInterval)), backoff.WithMaxElapsedTime(portReleaseTimeout))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("the %s's address %s is already in use: stop the program that has it, or %s",
			name, address, hint)
	}
	if err != nil {
		return nil, "", fmt.Errorf("the %s cannot listen on %s: %w; %s", name, address, backoff.LastError(err), hint)
	}
	return listener, address, nil
}
