package redisstore

import (
	"slices"
	"strings"
	"testing"
)

func TestParseURLDefaultsSentinelPasswordToMasterPassword(t *testing.T) {
	const url = " redis://app:s%40cret@one:26379/2?addr=two:26380&addr=[::1]:26381&master_set=shop"
	for suffix, expected := range map[string]string{"\n": "s@cret", "&sentinel_password=other": "other"} {
		options, err := ParseURL(url + suffix)
		if err != nil || !slices.Equal(options.InitAddress, []string{"one:26379", "two:26380", "[::1]:26381"}) ||
			options.Username != "app" || options.Password != "s@cret" || options.SelectDB != 2 ||
			options.Sentinel.MasterSet != "shop" || options.Sentinel.Username != "" ||
			options.Sentinel.Password != expected {
			t.Errorf("with %q: got %+v, %v", suffix, options, err)
		}
	}
}

func TestParseURLRejectsMalformedURLWithoutLeakingPassword(t *testing.T) {
	for url, expected := range map[string]string{
		"host:6379":                                       "expected a URL",
		"redis://:hunter2@a:6379,b:6379":                  "?addr=",
		"redis://:hunter2@a,b":                            "?addr=",
		"redis://:hunter2@a:6379?addr=b:6379,c:6379":      "?addr=",
		"redis://:hunter2@a:6379?addr=b:6379;addr=c:6379": "?addr=",
		"redis://:hunter2@a:99999":                        "expected a URL",
		"redis://:12#hunter2@a":                           "percent-encoded",
		"redis://:12?hunter2@a":                           "parameter other than",
		"redis://:hunter2@a?master_name=shop":             "master_set",
		"redis://:hunter2@a?master_set=":                  "master_set=NAME",
		"redis://a?sentinel_password=hunter2":             "master_set=NAME",
		"redis://:hunter2@a/1?addr=b":                     "only database 0",
	} {
		_, err := ParseURL(url)
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: expected an error with %q and no password, got %v", url, expected, err)
		}
	}
}
