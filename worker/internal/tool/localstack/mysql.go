package localstack

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	_ "github.com/go-sql-driver/mysql" // the probe's driver
)

// The server runs this at every start, before it accepts a connection.
const mysqlAccounts = `CREATE DATABASE IF NOT EXISTS seckill;
CREATE USER IF NOT EXISTS 'seckill'@'127.0.0.1' IDENTIFIED BY '%s';
GRANT ALL ON *.* TO 'seckill'@'127.0.0.1';
ALTER USER 'root'@'localhost' ACCOUNT LOCK;
`

// mysqlOptions are valid for both MariaDB and MySQL. A "loose" option exists in only one of them.
var mysqlOptions = []string{
	"--bind-address=" + loopback,
	"--socket=", // disabled, because a Unix socket path is limited to 107 bytes
	"--pid-file=mysql.pid",
	"--loose-mysqlx=OFF",
	"--skip-name-resolve",
	"--skip-log-bin",
	"--performance-schema=OFF",
	"--character-set-server=utf8mb4",
	"--max-connections=1000",
	"--max-allowed-packet=64M",
	"--innodb-flush-log-at-trx-commit=1",
	"--innodb-buffer-pool-size=1G",
	"--innodb-buffer-pool-load-at-startup=OFF",
	"--innodb-buffer-pool-dump-at-shutdown=OFF",
	"--loose-innodb-log-file-size=256M",
	"--loose-innodb-redo-log-capacity=256M",
}

// mysqlBootstrapOptions also apply while the data directory is initialized.
var mysqlBootstrapOptions = []string{
	"--innodb-use-native-aio=OFF", // containers often forbid io_uring, or run out of AIO contexts
	"--tmpdir=.",                  // a starting server deletes the temporary tables that it finds
}

// PrepareMySQL prepares a private MariaDB or MySQL server with an empty database named seckill.
func PrepareMySQL(config ServerConfig) (*Server, error) {
	program, err := findProgram("mariadb-server", "mariadbd", "mysqld")
	if err != nil {
		return nil, err
	}
	port, err := ReserveFreePort()
	if err != nil {
		return nil, err
	}
	if err := config.writeFile("accounts.sql", fmt.Sprintf(mysqlAccounts, config.Password)); err != nil {
		return nil, err
	}
	dataDir := filepath.Join(config.Dir, "data")
	command := []string{
		program, "--no-defaults", "--datadir=" + dataDir, "--port=" + strconv.Itoa(port),
		"--init-file=" + filepath.Join(config.Dir, "accounts.sql"),
	}
	command = append(append(command, mysqlBootstrapOptions...), mysqlOptions...)
	if os.Geteuid() == 0 {
		command = append(command, "--user=root")
	}

	dsn := fmt.Sprintf("seckill:%s@tcp(%s)/seckill", config.Password, FormatAddress(port))
	process := config.newProcess("mysql", command...)
	process.Probe = func(ctx context.Context) error {
		db, err := sql.Open("mysql", dsn)
		if err != nil {
			return err
		}
		defer db.Close()
		return db.PingContext(ctx)
	}
	installData := func(ctx context.Context) error { return installMySQL(ctx, config, program, dataDir) }
	return &Server{URL: dsn, Process: process, installData: installData}, nil
}

// installMySQL initializes the data directory under a temporary name and then renames it, so that an interrupted
// first start leaves no partial data directory.
func installMySQL(ctx context.Context, config ServerConfig, server, dataDir string) error {
	if _, err := os.Stat(dataDir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temporaryDirectory := dataDir + ".new"
	if err := os.RemoveAll(temporaryDirectory); err != nil {
		return err
	}
	command := []string{server, "--no-defaults", "--initialize-insecure", "--datadir=" + temporaryDirectory}
	if filepath.Base(server) == "mariadbd" {
		script, err := findProgram("mariadb-server", "mariadb-install-db")
		if err != nil {
			return err
		}
		// The script does not escape special characters in a path, so it gets a relative one.
		command = []string{script, "--no-defaults", "--skip-test-db", "--skip-name-resolve", "--datadir=./data.new"}
	}
	if err := config.newProcess("mysql", append(command, mysqlBootstrapOptions...)...).Run(ctx); err != nil {
		return err
	}
	return os.Rename(temporaryDirectory, dataDir)
}
