package edge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// nginxBinary is an nginx executable, with the dynamic modules that it must load to run Lua.
type nginxBinary struct {
	path    string
	modules []string
	// hasHTTP2Directive is true from nginx 1.25.1, where the http2 directive replaced the parameter of listen.
	hasHTTP2Directive bool
}

var (
	builtInLuaPattern = regexp.MustCompile(`--add-module=\S*(ngx_lua|lua-nginx-module)`)
	oldReleasePattern = regexp.MustCompile(`nginx version: \w+/1\.(1?\d\.|2[0-4]\.|25\.0)`)
	modulePathPattern = regexp.MustCompile(`--modules-path=(\S+)`)
)

const installHint = "install OpenResty, or Debian's nginx and libnginx-mod-http-lua (`make deps` does), " +
	"or set SECKILL_NGINX"

func findNginx(ctx context.Context, configuredPath string) (nginxBinary, error) {
	candidates := []string{"openresty", "/usr/local/openresty/bin/openresty", "nginx", "/usr/sbin/nginx"}
	if configuredPath != "" {
		candidates = []string{configuredPath}
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil {
			return inspectNginx(ctx, path)
		}
	}
	return nginxBinary{}, errors.New("nginx was not found; " + installHint)
}

func inspectNginx(ctx context.Context, path string) (nginxBinary, error) {
	buildInfo, err := exec.CommandContext(ctx, path, "-V").CombinedOutput()
	if err != nil {
		return nginxBinary{}, fmt.Errorf("%s -V: %w", path, err)
	}
	binary := nginxBinary{path: path, hasHTTP2Directive: !oldReleasePattern.Match(buildInfo)}
	if builtInLuaPattern.Match(buildInfo) {
		return binary, nil
	}
	if match := modulePathPattern.FindSubmatch(buildInfo); match != nil {
		moduleDirectory := string(match[1])
		binary.modules = []string{
			filepath.Join(moduleDirectory, "ndk_http_module.so"),
			filepath.Join(moduleDirectory, "ngx_http_lua_module.so"),
		}
		if _, err := os.Stat(binary.modules[1]); err == nil {
			return binary, nil
		}
	}
	return binary, fmt.Errorf("%s has no Lua module; %s", path, installHint)
}
