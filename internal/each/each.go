// Package each makes new slices from the elements of others, which package slices leaves out.
package each

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Map returns what convert makes of each item. The result is never nil.
func Map[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Try is [Map] for a conversion that may fail. It stops at the first error, and then returns nil.
func Try[In, Out any](items []In, convert func(In) (Out, error)) (_ []Out, err error) {
	converted := make([]Out, len(items))
	for i, item := range items {
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// Concat joins the slices that expand makes of the items. The result is nil if they are all empty.
func Concat[In, Out any](items []In, expand func(In) []Out) (all []Out) {
	for _, item := range items {
		all = append(all, expand(item)...)
	}
	return all
}

// Where returns the items for which keep holds, or nil if there are none.
func Where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// First returns the first item for which match holds.
func First[T any](items []T, match func(T) bool) (first T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return first, false
}

// TryConcat is [Concat] for an expansion that may fail. It stops at the first error, and then returns nil.
func TryConcat[In, Out any](items []In, expand func(In) ([]Out, error)) ([]Out, error) {
	parts, err := Try(items, expand)
	return slices.Concat(parts...), err
}

// Distinct returns the first of each group of equal items, or nil if there are none.
func Distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return Where(items, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return !repeated
	})
}

// Set returns the items as a set, which is nil if there are none.
func Set[T comparable](items []T) map[T]bool {
	if len(items) == 0 {
		return nil
	}
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Parallel is [Try] on all cores. It converts every item, and returns the error of the first that fails.
func Parallel[In, Out any](items []In, convert func(In) (Out, error)) ([]Out, error) {
	converted, failures := make([]Out, len(items)), make([]error, len(items))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				converted[i], failures[i] = convert(items[i])
			}
		})
	}
	workers.Wait()
	return converted, cmp.Or(failures...)
}
