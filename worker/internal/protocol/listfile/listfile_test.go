package listfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"seckill/worker/internal/domain/accesslist"
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

const buyers, addresses = accesslist.BlockedBuyers, accesslist.BlockedAddresses

func encodeUTF16(text string) string {
	encodedText, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encodedText
}

type fileCase struct {
	name    string
	list    accesslist.List
	file    string
	column  string
	options Options
	// expected has each entry as value@expiry(note), each rejected line as !number and each skipped line as ~number.
	expected string
	// message is a substring of the error, or of a rejected line's reason.
	message string
}

var fileCases = []fileCase{
	{
		name: "bare ids are unchanged", list: buyers,
		file: "Alice\r\r 007 \r#1001\r# a comment\r\u202a+86 138\u202c", expected: "Alice 007 #1001 +86 138",
	},
	{name: "a buyer called user", list: buyers, file: "ann\nuser\nbo\n", expected: "ann user bo"},
	{name: "a title above one column", list: buyers, file: "Banned in May\nUser ID\nann\nUser ID\nbo", expected: "ann bo"},
	{name: "Excel's Unicode text", list: buyers, file: encodeUTF16("备注\t手机号\r\n黄牛\t138\r\n\t\r\n"), expected: "138(黄牛)"},
	{
		name: "German Excel", list: buyers,
		file:     "\ufeffsep=;\nBuyer;Expires At;Note;\nann;01.03.2027 12:00;\"a;b\nc\";\nbo;;5\" disk, or two\n;;;\n",
		expected: "ann@2027-03-01T12:00:00Z(a;b\nc) bo(5\" disk, or two)",
	},
	{
		name: "the order export", list: buyers,
		file: "id,sale,buyer\n1,s,'+4917\n2,s,''x'\n3,s,=\"007\"", expected: "+4917 'x' 007",
	},
	{
		name: "an unterminated quote", list: buyers,
		file: "buyer,note\nann,\"oops\nbo,fine\n", expected: "bo(fine) !2", message: "quote",
	},
	{
		name: "formula errors", list: buyers,
		file: "email\nq@example.org\n#N/A\n#REF!\n#NAME?\n", expected: "q@example.org !3 !4 !5", message: "formula",
	},
	{
		name: "an expiry called Valid To", list: buyers,
		file: "email,Valid To\nq@example.org,2027-03-01T12:00:00Z\n", expected: "q@example.org@2027-03-01T12:00:00Z",
	},
	{
		name: "reformatted numbers", list: buyers,
		file: "1.38E+10\n13800138000.0\n1e5x\n", expected: "1e5x !1 !2", message: "spreadsheet",
	},
	{name: "a code page", list: buyers, file: "zo\xeb\nann", expected: "ann !1", message: "UTF-8"},
	{name: "cells without a header", list: buyers, file: "ann,bo\ncy,\n", expected: "cy !1", message: "header"},
	{name: "a column by number", list: buyers, file: "1;ann\n2;bo", column: "2", expected: "ann bo"},
	{name: "a column by name", list: buyers, file: "id,email\n1,a@b.c", column: "E-Mail", expected: "a@b.c"},
	{
		name: "two candidate columns", list: buyers,
		file: "id,email\n1,a@b.c", message: `The columns are 1 "id" (such as "1"), 2 "email"`,
	},
	{name: "a missing column", list: buyers, file: "id\n1", column: "phone", message: "no column"},
	{name: "a workbook", list: buyers, file: "PK\x03\x04\x00", message: "CSV"},
	{name: "only a header", list: buyers, file: "buyer\n\n", message: "no entries"},
	{
		name: "dates", list: buyers,
		file:     "buyer,until\na,21/03/2027\nb,3/21/2027\nc,03/04/2027\nd,2027-03-01 12:00 +08:00\ne,2026-01-01\nf,never",
		expected: "a@2027-03-21T00:00:00Z b@2027-03-21T00:00:00Z d@2027-03-01T04:00:00Z f !4 !6", message: "month first",
	},
	{
		name: "a published block list", list: addresses,
		file:     "#updated daily\n192.0.2.9/24 ; SBL1\n2001:DB8::1 # lab\n198.18.*.*\n::ffff:192.0.2.1\n",
		expected: "192.0.2.0/24(SBL1) 2001:db8::1(lab) 198.18.0.0/16 192.0.2.1",
	},
	{
		name: "FIRST-LAST ranges", list: accesslist.AllowedAddresses,
		file:     "10.0.0.1 - 10.0.0.4 office\n10.0.0.9-10.0.0.1",
		expected: "10.0.0.1(office) 10.0.0.2/31(office) 10.0.0.4(office) !2",
	},
	{
		name: "invalid addresses", list: addresses,
		file:     "10.0.0.1, 10.0.0.2\n010.0.0.1\n10.0.0.1:80\nfe80::1%eth0\n10.0.0.1,2028-01-01",
		expected: "!1 !2 !3 !4 !5", message: "several",
	},

	{name: "a row id beside contacts", file: "id,phone_verified,work_email\nl:1,true,a@x.org", message: "several columns"},
	{name: "a row id beside unknown columns", file: "id,handle\n1,ann", message: "no column is certain"},
	{name: "names beside addresses", file: "Customer Name,Customer Email,Orders\nAnn Lee,a@x.org,3", expected: "a@x.org"},
	{name: "only names", file: "Customer Name,Orders\nAnn Lee,3", message: "no column is certain"},
	{name: "a flag named email", file: "phone,email\n+12025550143,yes", expected: "+12025550143"},
	{name: "a role that is a column name", file: roleFile, message: `2 "Contact" (such as "a@x.org")`},
	{name: "an unknown header, by number", file: roleFile, column: "2", expected: "a@x.org b@x.org c@x.org"},
	{name: "an unknown header, by name", file: roleFile, column: "contact", expected: "a@x.org b@x.org c@x.org"},
	{name: "a role and no identifiers", file: "Login,Role\nann,buyer\nbo,seller", message: "no recognised header"},
	{
		name: "a forced header", file: "Login,Role\nann,buyer\nbo,seller", column: "1",
		options: Options{HasHeader: new(true)}, expected: "ann bo",
	},
	{name: "an unknown heading", file: "Teilnehmer\na@x.org\nb@x.org", message: "may be a heading"},
	{name: "a confirmed heading", file: "Teilnehmer\na@x.org\nb@x.org", column: "1", expected: "a@x.org b@x.org"},
	{
		name: "HasHeader is false", file: "ann\na@x.org\nb@x.org",
		options: Options{HasHeader: new(false)}, expected: "ann a@x.org b@x.org",
	},
	{name: "a title that is a column name", file: "Members\nName,Email\nAnn,a@x.org", expected: "a@x.org"},
	{name: "a column of an empty file", column: "email", message: "no entries"},
	{name: "a column beyond the last", file: "1;ann", column: "3", message: `no column "3"`},
	{name: "two expiry columns", file: "buyer,expires,until\nann,,", message: "rename one"},
	{name: "provider ids", file: "email|5f7c\nauth0|1001\nuser|1002", expected: "email|5f7c auth0|1001 user|1002"},
	{name: "provider ids with a header", file: "sub\nauth0|1001\nauth0|1002", expected: "auth0|1001 auth0|1002"},
	{name: "one provider id", file: "user|1001", expected: "user|1001"},
	{name: "a Markdown table", file: "| buyer | note |\n|---|---|\n| ann | x |", expected: "ann(x)"},
	{name: "pipes with an unknown header", file: "Who|Contact\nAnn|a@x.org", message: `2 "Contact"`},
	{
		name: "a long note", expected: "ann(" + strings.Repeat("é", 126) + "…) bo",
		file: "buyer,note\nann,\"" + strings.Repeat("é", 200) + strings.Repeat("\nline", 2000) + "\"\nbo",
	},
	{
		name: "a mail client's recipients", file: "\"Lee, Ann\" <a@x.org>; Li, Bo <b@x.org>,\nC@X.org\nd@x.org e@x.org",
		expected: "a@x.org b@x.org C@X.org c@x.org !3", message: "beside an e-mail address",
	},
	{name: "a formatted phone number", file: "phone\n+1 202 555 0143", expected: "+1 202 555 0143 +12025550143"},
	{
		name: "a time zone", file: "buyer,until\na,2027-03-01 12:00\nb,2027-03-01 12:00 UTC",
		options: Options{Location: time.FixedZone("", 8*3600)}, expected: "a@2027-03-01T04:00:00Z b@2027-03-01T12:00:00Z",
	},
	{
		name: "semicolon comments", list: addresses, expected: "192.0.2.0/24(A1)",
		file: "; Feed\n; Expires: Wed, 06 Jan\n192.0.2.0/24 ; A1\n;192.0.2.1\n; EOF",
	},
	{name: "an empty first cell", list: addresses, file: ";ip;note\n;192.0.2.1;x", expected: "192.0.2.1(x)"},
	{
		name: "JSON Lines", list: addresses, expected: "192.0.2.0/24(x) !2 !4", message: "not a JSON object",
		file: `{"cidr":"192.0.2.0\/24","reason":"x"}` + "\n{\"asn\":1}\n{\"type\":\"metadata\"}\n{\"cidr\":",
	},
	{name: "a large number in JSON", file: `{"user_id":90071992547409931}`, expected: "90071992547409931"},
	{name: "a JSON document", file: "[\n\"ann\"\n]", message: "not one object on each line"},
	{
		name: "private ranges", list: addresses, file: "127.0.0.1\nfd00::/8\n10.0.0.0/7\n192.0.2.1",
		expected: "11.0.0.0/8 192.0.2.1 ~1 ~2 ~3",
	},
	{name: "IncludePrivate", list: addresses, file: "::1", options: Options{IncludePrivate: true}, expected: "::1"},
	{
		name: "private ranges to remove", list: addresses, file: "10.0.0.0/7",
		options: Options{Remove: true}, expected: "11.0.0.0/8 10.0.0.0/7",
	},
	{name: "an unknown name for addresses", list: addresses, file: "Hits,Host\n7,192.0.2.1", expected: "192.0.2.1"},
	{
		name: "a range in two columns", list: addresses,
		file: "start_ip,end_ip\n192.0.2.1,192.0.2.9", message: "several columns",
	},
	{name: "a length in its own column", list: addresses, file: "ip,prefix\n192.0.2.0,24", message: "several columns"},
	{name: "addresses in column 2", list: addresses, file: "7,192.0.2.1", message: "no recognised header"},
	{name: "full-width addresses", list: addresses, file: "１９２。０。２。２ – 192.0.2.3 x", expected: "192.0.2.2/31(x)"},
}

const roleFile = "Attendee,Contact,Role\nAnn Lee,a@x.org,speaker\nBo Li,b@x.org,member\nCy Wu,c@x.org,guest"

func TestReadEntriesReturnsEntriesOrErrorCause(t *testing.T) {
	for _, testCase := range fileCases {
		testCase.options.Column, testCase.options.Now = testCase.column, now
		entries, report, err := ReadEntries([]byte(testCase.file), cmp.Or(testCase.list, buyers), testCase.options)
		var actual []string
		for _, entry := range entries {
			if !entry.ExpiresAt.IsZero() {
				entry.Value += "@" + entry.ExpiresAt.Format(time.RFC3339)
			}
			if entry.Note != "" {
				entry.Value += "(" + entry.Note + ")"
			}
			actual = append(actual, entry.Value)
		}
		for _, rejectedLine := range report.RejectedLines {
			actual = append(actual, fmt.Sprint("!", rejectedLine.Line))
		}
		for _, skippedRange := range report.SkippedRanges {
			actual = append(actual, fmt.Sprint("~", skippedRange.Line))
		}
		messages := fmt.Sprint(err, report.RejectedLines)
		if strings.Join(actual, " ") != testCase.expected || !strings.Contains(messages, testCase.message) {
			t.Errorf("%s: expected %q and the message %q, got %q and %s",
				testCase.name, testCase.expected, testCase.message, actual, messages)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, testCase := range fileCases {
		f.Add([]byte(testCase.file), testCase.list == addresses, testCase.column)
	}
	f.Fuzz(func(t *testing.T, file []byte, isAddressList bool, column string) {
		list := map[bool]accesslist.List{false: buyers, true: addresses}[isAddressList]
		entries, report, err := ReadEntries(file, list, Options{Column: column, Now: now})
		if err != nil {
			return
		}
		for _, entry := range entries {
			storedEntries, fieldError := list.ExpandEntry(nil, entry, accesslist.ExactValue, now)
			if fieldError != nil || !slices.Equal(storedEntries, []accesslist.ListEntry{entry}) {
				t.Errorf("%+v is not as it would be stored: %+v, %v", entry, storedEntries, fieldError)
			}
		}
		previousLine := report.HeaderLine
		for _, rejectedLine := range report.RejectedLines {
			if rejectedLine.Line <= previousLine || rejectedLine.Line > len(file) {
				t.Errorf("line %d is refused after line %d", rejectedLine.Line, previousLine)
			}
			previousLine = rejectedLine.Line
		}
	})
}
