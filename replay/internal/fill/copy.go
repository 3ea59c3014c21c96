package fill

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/etcdreplay/etcd-replay/replay/internal/cluster"
)

// CopyTo makes the folders of the member at an index. With cold, the copy is dropped from the page cache.
// It returns how much the files hold.
func (i *Image) CopyTo(ctx context.Context, member int, folders cluster.Folders, cold bool) (size int64, err error) {
	c := copier{cold: cold, block: make([]byte, 256<<10), zeros: make([]byte, 256<<10)}
	err = filepath.WalkDir(i.data(member), func(from string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(from, i.data(member))
		to := folders.Data + name
		if below, ok := strings.CutPrefix(name, "/member/wal"); ok && folders.WAL != "" {
			to = folders.WAL + below
		} else if name == databaseFile {
			from = i.database()
		}
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(to, 0o700)
		}
		return c.copy(ctx, from, to)
	})
	if err != nil {
		return 0, fmt.Errorf("cannot copy the filled store: %w", err)
	}
	return c.written, nil
}

// copier reads and writes. A copy that the file system made could share blocks with the image, and each
// of etcd's first writes would then pay for parting them.
type copier struct {
	cold         bool
	block, zeros []byte
	written      int64
}

func (c *copier) copy(ctx context.Context, from, to string) (err error) {
	// syncEvery keeps Ctrl-C from waiting for a whole store to reach a slow disk.
	const syncEvery = 64 << 20
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	for at := int64(0); ctx.Err() == nil; {
		n, err := io.ReadFull(in, c.block)
		if errors.Is(err, io.EOF) {
			return cmp.Or(out.Truncate(at), c.flush(out))
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		// What etcd has only set aside stays unwritten, since the first write there costs more.
		if !bytes.Equal(c.block[:n], c.zeros[:n]) {
			if _, err := out.WriteAt(c.block[:n], at); err != nil {
				return err
			}
			c.written += int64(n)
		}
		if at += int64(n); at%syncEvery == 0 {
			if err := c.flush(out); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (c *copier) flush(file *os.File) error {
	err := file.Sync()
	if c.cold {
		dropFromCache(file)
	}
	return err
}
