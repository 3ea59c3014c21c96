// Package probe times raw writes and syncs, as the fio recipe for etcd's disks does:
//
//	fio --rw=write --ioengine=sync --fdatasync=1 --size=22m --bs=2300
package probe

import (
	"context"
	"crypto/rand"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"

	"github.com/etcdreplay/etcd-replay/replay/internal/host"
)

const (
	blockSize = 2300
	fileSize  = 22 << 20
	timeLimit = 2 * time.Second
)

// Run appends to a file in dir and returns how long each sync took, without its write. It ends
// after the recipe's 22 MiB or two seconds, whichever comes first.
func Run(ctx context.Context, dir string) ([]time.Duration, error) {
	file, err := host.NamelessFile(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := host.NeedSpace(dir, fileSize, "the disk probe"); err != nil {
		return nil, err
	}
	// Both fio and etcd set the file's blocks aside first, where the file system can.
	if err := fileutil.Preallocate(file, fileSize, true); err != nil {
		return nil, host.Unusable(dir, err)
	}

	block := make([]byte, blockSize)
	var times []time.Duration
	for began := time.Now(); len(times) < fileSize/blockSize && time.Since(began) < timeLimit; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rand.Read(block)
		if _, err := file.Write(block); err != nil {
			return nil, host.Unusable(dir, err)
		}
		written := time.Now()
		if err := fileutil.Fdatasync(file); err != nil {
			return nil, host.Unusable(dir, err)
		}
		times = append(times, time.Since(written))
	}
	return times, nil
}
