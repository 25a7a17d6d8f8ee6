package page

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// buildBundle returns the JavaScript or CSS file at entryPath in sources, bundled with its imports and minified.
// An esbuild warning is an error.
func buildBundle(sources fs.FS, entryPath string) ([]byte, error) {
	result := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{entryPath},
		Plugins:     []esbuild.Plugin{newFSPlugin(sources)},
		// The output must not depend on the process's working directory.
		AbsWorkingDir: "/",
		Bundle:        true,
		// A classic script, unlike a module, loads from a CDN that sends no CORS headers.
		Format:            esbuild.FormatIIFE,
		Banner:            map[string]string{"js": `"use strict";`},
		Target:            esbuild.ES2022,
		Charset:           esbuild.CharsetUTF8,
		MinifyWhitespace:  true,
		MinifyIdentifiers: true,
		MinifySyntax:      true,
	})
	messages := slices.Concat(result.Errors, result.Warnings)
	if len(messages) > 0 {
		formattedMessages := esbuild.FormatMessages(messages, esbuild.FormatMessagesOptions{Kind: esbuild.ErrorMessage})
		return nil, fmt.Errorf("bundle %s: %s", entryPath, strings.Join(formattedMessages, ""))
	}
	return result.OutputFiles[0].Contents, nil
}

// newFSPlugin returns a plugin that resolves and loads every import from sources instead of the OS file system.
func newFSPlugin(sources fs.FS) esbuild.Plugin {
	const namespace = "embedded"
	resolveImport := func(args esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
		return esbuild.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: namespace}, nil
	}
	loadFile := func(args esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
		source, err := fs.ReadFile(sources, args.Path)
		// LoaderDefault selects the loader by file extension.
		return esbuild.OnLoadResult{Contents: new(string(source)), Loader: esbuild.LoaderDefault}, err
	}
	return esbuild.Plugin{Name: namespace, Setup: func(build esbuild.PluginBuild) {
		build.OnResolve(esbuild.OnResolveOptions{Filter: ".*"}, resolveImport)
		build.OnLoad(esbuild.OnLoadOptions{Filter: ".*", Namespace: namespace}, loadFile)
	}}
}
