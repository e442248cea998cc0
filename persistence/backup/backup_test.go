package backup_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/protocol/ident"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyStore(t testing.TB) *persistence.Store {
	store, err := persistence.OpenInMemory()
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// backupOf returns the backup of a store with values of the sizes in its first,
// second and last slots, and what that store held.
func backupOf(t testing.TB, sizes ...int) (file []byte, held map[string]string) {
	store, random, held := emptyStore(t), rand.NewChaCha8([32]byte{}), map[string]string{}
	for _, slot := range []ident.Slot{0, 1, ident.Slots - 1} {
		for _, size := range sizes {
			key, value := persistence.Chunks.Key(ident.New(slot)), make([]byte, size)
			_, _ = random.Read(value)
			held[string(key)] = string(value)
			must(t, store.Update(t.Context(), slot.Shard(), func(b *persistence.Batch) error {
				b.Set(key, value)
				return nil
			}))
		}
	}
	var written bytes.Buffer
	must(t, backup.Write(t.Context(), &written, backup.Local(store)))
	return written.Bytes(), held
}

func TestALoadedStoreHoldsTheSameKeysAndValues(t *testing.T) {
	file, want := backupOf(t, 0, 1, 700<<10, 2<<20)
	store, got := emptyStore(t), map[string]string{}
	must(t, backup.Load(t.Context(), bytes.NewReader(file), store))
	for shard := range ident.Shard(ident.Shards) {
		must(t, backup.Local(store)(t.Context(), shard, func(key persistence.Key, value []byte) error {
			got[string(key)] = string(value)
			return nil
		}))
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d keys loaded differ from the %d saved", len(got), len(want))
	}
}

func TestEveryCutAndEveryFlippedByteIsRefused(t *testing.T) {
	file, _ := backupOf(t, 0, 20)
	must(t, backup.Verify(bytes.NewReader(file)))
	for at := range file {
		if err := backup.Verify(bytes.NewReader(file[:at])); !errors.Is(err, backup.ErrTruncated) {
			t.Errorf("cut at %d: %v", at, err)
		}
		for _, bits := range []byte{0x01, 0x80, 0xff} {
			altered := bytes.Clone(file)
			if altered[at] ^= bits; backup.Verify(bytes.NewReader(altered)) == nil {
				t.Errorf("byte %d changed by %#x was accepted", at, bits)
			}
		}
	}
}

func TestARefusalGivesItsReason(t *testing.T) {
	file, _ := backupOf(t, 20)
	var misplaced bytes.Buffer
	must(t, backup.Write(t.Context(), &misplaced, func(_ context.Context, _ ident.Shard, emit func(persistence.Key, []byte) error) error {
		return emit(persistence.TraceHeaders.Key(ident.New(0)), nil)
	}))
	var repeated bytes.Buffer
	must(t, backup.Write(t.Context(), &repeated, func(_ context.Context, shard ident.Shard, emit func(persistence.Key, []byte) error) error {
		key := persistence.TraceHeaders.Key(ident.Root(shard.FirstSlot()))
		return errors.Join(emit(key, nil), emit(key, nil))
	}))
	for reason, content := range map[string]string{
		"not a Callboard backup":  "<html>",
		"format version 99":       string(file[:19]) + "\x63" + string(file[20:]),
		"checksum":                string(file[:30]) + string([]byte{^file[30]}) + string(file[31:]),
		"data after its end mark": string(file) + "\n",
		"shard 1 is malformed":    misplaced.String(),
		"out of order":            repeated.String(),
	} {
		if err := backup.Load(t.Context(), strings.NewReader(content), emptyStore(t)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestASourceThatFailsLeavesNoEndMark(t *testing.T) {
	var written bytes.Buffer
	err := backup.Write(t.Context(), &written, func(context.Context, ident.Shard, func(persistence.Key, []byte) error) error { return io.ErrClosedPipe })
	if verdict := backup.Verify(&written); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(verdict, backup.ErrTruncated) {
		t.Errorf("got %v, and then %v", err, verdict)
	}
}
