// Package manual tests the manual's links. worker/e2e/recipe_test.go runs its commands.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repositoryRoot = "../../../"

var (
	codeBlockPattern   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	linkPattern        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuationPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readProse returns a Markdown file without its code blocks.
func readProse(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlockPattern.ReplaceAllString(string(content), "")
}

// listAnchors returns the fragment that GitHub generates for each heading.
func listAnchors(prose string) (anchors []string) {
	for _, heading := range headingPattern.FindAllStringSubmatch(prose, -1) {
		text := punctuationPattern.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(text, " ", "-"))
	}
	return anchors
}

// listPages returns the Markdown files in the repository root and under docs.
func listPages(t *testing.T) []string {
	t.Helper()
	pages, _ := filepath.Glob(repositoryRoot + "*.md")
	err := filepath.WalkDir(repositoryRoot+"docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestRelativeLinksAndAnchorsResolve(t *testing.T) {
	for _, page := range listPages(t) {
		for _, link := range linkPattern.FindAllStringSubmatch(readProse(t, page), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			relativePath, anchor, hasAnchor := strings.Cut(link[1], "#")
			targetPath := page
			if relativePath != "" {
				targetPath = filepath.Join(filepath.Dir(page), relativePath)
			}
			if _, err := os.Stat(targetPath); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if hasAnchor && !slices.Contains(listAnchors(readProse(t, targetPath)), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, link[1], targetPath)
			}
		}
	}
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	readme := readProse(t, repositoryRoot+"README.md")
	for _, page := range listPages(t) {
		path := strings.TrimPrefix(page, repositoryRoot)
		if strings.HasPrefix(path, "docs/") && !strings.Contains(readme, "]("+path+")") {
			t.Errorf("README.md has no link to %s", path)
		}
	}
}
