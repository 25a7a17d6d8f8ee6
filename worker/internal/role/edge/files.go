package edge

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Redis identifies scripts by their SHA-1
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"text/template"

	"seckill/lua"
	"seckill/nginx"
	"seckill/worker/internal/domain/sale"
)

const (
	// maxConnections caps the open-files limit, because each nginx worker preallocates memory for every connection.
	maxConnections          = 65_536
	reservedFileDescriptors = 64
)

// writeFile restricts the file to its owner, because it can contain secrets. nginx's master process reads all files
// before it starts the workers.
func writeFile(directory, name string, content []byte) error {
	path := filepath.Join(directory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func writeLuaModules(directory string) error {
	for _, name := range lua.ListNginxModules() {
		path := filepath.Join("lua", strings.ReplaceAll(name, ".", "/")+".lua")
		if err := writeFile(directory, path, []byte(lua.LoadModule(name))); err != nil {
			return err
		}
	}
	return nil
}

// luaConfig is the table that lua/edge/lib/config.lua returns.
type luaConfig struct {
	BuyerSecrets   []string          `json:"buyer_secrets"`
	IntakeSecret   string            `json:"intake_secret"`
	Intakes        []Server          `json:"intakes"`
	Redis          Redis             `json:"redis"`
	Hosts          map[string]string `json:"hosts"`
	Scripts        map[string]script `json:"scripts"`
	Limits         Limits            `json:"limits"`
	ErasedPrefix   string            `json:"erased_prefix"`
	MaxBuyerBytes  int               `json:"max_buyer_bytes"`
	MaxCouponBytes int               `json:"max_coupon_bytes"`
	MaxQuantity    int               `json:"max_quantity"`
	MaxLineItems   int               `json:"max_line_items"`
	MaxChoices     int               `json:"max_choices"`
}

type script struct {
	Source string `json:"source"`
	SHA    string `json:"sha"`
}

func writeLuaConfig(config Config, hosts map[string]string) error {
	scripts := map[string]script{}
	for _, name := range lua.ListModules("redis") {
		source := lua.BundleScript(name)
		digest := sha1.Sum([]byte(source)) //nolint:gosec // Redis identifies scripts by their SHA-1
		scripts[name] = script{Source: source, SHA: fmt.Sprintf("%x", digest)}
	}
	content, err := json.Marshal(luaConfig{
		BuyerSecrets:   config.BuyerSecrets,
		IntakeSecret:   config.IntakeSecret,
		Intakes:        config.Intakes,
		Redis:          config.Redis,
		Hosts:          hosts,
		Scripts:        scripts,
		Limits:         config.getLimits(),
		ErasedPrefix:   sale.ErasedPrefix,
		MaxBuyerBytes:  sale.MaxBuyerBytes,
		MaxCouponBytes: sale.MaxCouponBytes,
		MaxQuantity:    sale.MaxLimitPerBuyer,
		MaxLineItems:   sale.MaxLineItems,
		MaxChoices:     sale.MaxChoices,
	})
	if err != nil {
		return err
	}
	return writeFile(config.Directory, "config.json", content)
}

var nginxConfTemplate = template.Must(template.New("nginx.conf").Parse(nginx.ConfigTemplate))

func writeNginxConf(config Config, binary nginxBinary) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	openFiles := min(limit.Max, maxConnections+reservedFileDescriptors)
	config.Workers = config.getWorkerCount()
	var configText bytes.Buffer
	err := nginxConfTemplate.Execute(&configText, struct {
		Config
		Modules                []string
		HTTP2Directive         bool
		OpenFiles, Connections uint64
	}{config, binary.modules, binary.hasHTTP2Directive, openFiles, openFiles - reservedFileDescriptors})
	if err != nil {
		return err
	}
	return writeFile(config.Directory, "nginx.conf", configText.Bytes())
}
