package localstack

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
)

const probeBodyBytes = 500

// PrepareRole prepares `binary role` with the given settings on top of this process's other variables.
// It is ready when /readyz returns 200 at the address in the setting that GetListenSettingName names.
func PrepareRole(binary, role string, settings Settings, logPath string) *Process {
	var env []string
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, settingPrefix) {
			env = append(env, variable)
		}
	}
	for name, value := range settings {
		env = append(env, name+"="+value)
	}
	return &Process{
		Name: role, Command: []string{binary, role}, Env: env, LogPath: logPath,
		Probe: newHTTPProbe(FormatURL(settings[GetListenSettingName(role)]) + "/readyz"),
	}
}

// GetListenSettingName names the setting that holds a role's host:port.
func GetListenSettingName(role string) string {
	return settingPrefix + strings.ToUpper(role) + "_LISTEN"
}

// FormatURL returns the local URL of an HTTP server that listens on the given host:port.
func FormatURL(listenAddress string) string {
	host, port, _ := net.SplitHostPort(listenAddress)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = loopback
	}
	return "http://" + net.JoinHostPort(host, port)
}

// probeClient keeps no connection open and ignores proxy settings.
var probeClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func newHTTPProbe(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		response, err := probeClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			body, _ := io.ReadAll(io.LimitReader(response.Body, probeBodyBytes))
			return fmt.Errorf("%s returned %s: %s", url, response.Status, body)
		}
		return nil
	}
}
