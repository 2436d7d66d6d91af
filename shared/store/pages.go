package store

import "context"

// EachPage calls visit with one page of a query's entries after another, to the end of the partition.
// The query's Limit is the size of a page.
func EachPage(ctx context.Context, s Store, q Query, visit func([]Entry) error) error {
	for {
		entries, err := s.Query(ctx, q)
		if err != nil || len(entries) == 0 {
			return err
		}
		if err := visit(entries); err != nil || len(entries) < q.Limit {
			return err
		}
		if last := entries[len(entries)-1].Sort; q.Descending {
			q.Before = last
		} else {
			q.After = last
		}
	}
}

// EachDoc calls visit with the document of each entry, in the query's order. The index can lag, so it skips those that are gone.
func EachDoc(ctx context.Context, s Store, q Query, visit func(Doc) error) error {
	return EachPage(ctx, s, q, func(entries []Entry) error {
		keys := make([]Key, len(entries))
		for i, entry := range entries {
			keys[i] = Key{Table: q.Index.Table(), ID: entry.ID}
		}
		docs, err := s.GetMany(ctx, keys)
		for _, key := range keys {
			if doc, found := docs[key]; found && err == nil {
				err = visit(doc)
			}
		}
		return err
	})
}
