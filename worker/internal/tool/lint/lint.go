// Package lint reports mutations in the headers of if and switch statements.
package lint

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
)

// Main checks the Go files that the command line names, and exits with 1 if it reports any.
func Main() {
	fileSet, exitCode := token.NewFileSet(), 0
	for _, path := range os.Args[1:] {
		file, err := parser.ParseFile(fileSet, path, nil, parser.SkipObjectResolution)
		if err != nil {
			log.Fatal(err)
		}
		for _, position := range findHeaderMutations(file) {
			fmt.Printf("%s: move this statement out of the header; only := may stand there\n", fileSet.Position(position))
			exitCode = 1
		}
	}
	os.Exit(exitCode)
}

func findHeaderMutations(file *ast.File) (positions []token.Pos) {
	for node := range ast.Preorder(file) {
		var header ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			header = statement.Init
		case *ast.SwitchStmt:
			header = statement.Init
		}
		assignment, isAssignment := header.(*ast.AssignStmt)
		if header != nil && (!isAssignment || assignment.Tok != token.DEFINE) {
			positions = append(positions, header.Pos())
		}
	}
	return positions
}
