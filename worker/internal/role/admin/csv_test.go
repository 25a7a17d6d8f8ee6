package admin

import "testing"

func TestFormatTextCellEscapesFormulasAndLiterals(t *testing.T) {
	for _, text := range []string{
		"", "alice", "张伟", "42", "13800138000", "eu42", "a@example.com", "pi_3Nx-1", "market1", "e",
		"018e5a3be2c47e0e9d1e5a3be2c47e01", "01805430e2047e009012543012047001",
	} {
		if actual := formatTextCell(text); actual != text {
			t.Errorf("formatTextCell(%q) = %q, expected it unchanged", text, actual)
		}
	}
	for _, text := range []string{
		"=1+1", "+8613800138000", "-2", "@SUM(A1)", "＝1+1", " =1", "\tx", "'quoted", "007", "123456789012", "1.10", "1e5",
		"01805430120470009012543012047e01", "3-4", "1/2", "12:30", "(5)", "50%", "$5", "DEC25", "1 may", "True", "9am",
	} {
		if actual := formatTextCell(text); actual != "'"+text {
			t.Errorf("formatTextCell(%q) = %q, expected a leading apostrophe", text, actual)
		}
	}
	if actual := formatTextCell("a;=1+1\n@x"); actual != "a;'=1+1\n'@x" {
		t.Errorf("formatTextCell returned %q, expected an apostrophe after each separator", actual)
	}
}
