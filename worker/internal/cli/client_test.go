package cli

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seckill/worker/internal/protocol/adminapi"
)

func TestClassifyErrorSeparatesRejectionsFromUnknownResults(t *testing.T) {
	unexpectedResponse := &adminapi.Problem{Status: http.StatusNotFound, Code: adminapi.UnexpectedResponseCode}
	for name, testCase := range map[string]struct {
		err            error
		isInconclusive bool
	}{
		"success":             {nil, false},
		"conflict":            {&adminapi.Problem{Status: http.StatusConflict}, false},
		"unknown sale":        {&adminapi.Problem{Status: http.StatusNotFound, Code: "not_found"}, false},
		"proxy error page":    {unexpectedResponse, true},
		"wrong token":         {&adminapi.Problem{Status: http.StatusUnauthorized}, true},
		"server error":        {&adminapi.Problem{Status: http.StatusServiceUnavailable}, true},
		"connection failure":  {&url.Error{Op: "Get", Err: io.EOF}, true},
		"incomplete response": {io.ErrUnexpectedEOF, true},
	} {
		err := classifyError(testCase.err)
		_, isInconclusive := errors.AsType[inconclusiveError](err)
		if isInconclusive != testCase.isInconclusive || (err == nil) != (testCase.err == nil) {
			t.Errorf("%s: classifyError returned %#v, expected inconclusive = %v", name, err, testCase.isInconclusive)
		}
	}
}

func TestLocalSecretsAreUsedOnlyWithLocalAdminURL(t *testing.T) {
	const localURL = "http://local.example"
	directory := t.TempDir()
	content := "SECKILL_ADMIN_URL=" + localURL + "\nSECKILL_ADMIN_TOKEN=token\nSECKILL_BUYER_SECRET=secret\n"
	if err := os.WriteFile(filepath.Join(directory, "env"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	for adminURL, isLocal := range map[string]bool{"": true, localURL: true, "http://other.example": false} {
		settings := adminClientSettings{AdminURL: adminURL, localSettings: localSettings{Directory: directory}}
		_, err := settings.newAdminClient()
		if (err == nil) != isLocal || (err != nil && !strings.Contains(err.Error(), "SECKILL_ADMIN_TOKEN")) {
			t.Errorf("admin URL %q: newAdminClient returned the error %v", adminURL, err)
		}
		var buyerSecret string
		settings.applyLocalSettings(map[string]*string{"SECKILL_BUYER_SECRET": &buyerSecret})
		if (buyerSecret == "secret") != isLocal {
			t.Errorf("admin URL %q: SECKILL_BUYER_SECRET is %q", adminURL, buyerSecret)
		}
	}
}
