// Made by `npm run generate`. Do not edit.
import type { Arguments, CallOptions } from "./index.js";

export type Schemas = components["schemas"];

export abstract class Verbs {
  protected abstract call(route: string, args?: object, options?: CallOptions): Promise<any>;

  /** Put a text on this project's shelf. The same name replaces, and the same content is reused. */
  addDocument(args: Arguments<Schemas["AddDocumentRequest"]>, options?: CallOptions): Promise<Schemas["Document"]> {
    return this.call("add_document", args, options);
  }

  /** Save the messages that the thread does not hold yet, all or none. */
  addMessages(args: Arguments<Schemas["AddMessagesRequest"]>, options?: CallOptions): Promise<Array<Schemas["Record"]>> {
    return this.call("add_messages", args, options);
  }

  /** Change a record's tags and metadata, with no new version. `tags` replaces them all. `metadata` sets the fields that it names, and a null value removes one. The change is audited, but the old values are not kept. */
  annotate(args: Arguments<Schemas["AnnotateRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("annotate", args, options);
  }

  /** What was done to a record, by whom and why, starting with its creation. */
  audit(args: Arguments<Schemas["AuditRequest"]>, options?: CallOptions): Promise<Array<Schemas["AuditEntry"]>> {
    return this.call("audit", args, options);
  }

  /** Save an event, tool output, observation or working state with what it names, all or none. The `content` of a `tool_output` has `tool` or `tool_name`, `args`, `result` and `depends_on`, or `calls`, a list of those with an `id` each. A `working_state` takes text or its payload's fields, and needs a thread. Any other kind takes text or JSON. `outcome` in the content sets an episode's outcome. Without a `summary`, a tool's whole result is the text, and so can be searched. Content and payload may each be 1 MiB of JSON. These keys draw edges, each with an inverse: - A name under `subject`, `project`, `file`, `tool`, `tool_name` or a key with the word `entity`:   `mentions_entity` and `mentioned_in`. - A record's id under `id` or a key with `ref` or `record_id`, in `content` or `context`:   `references_record` and `referenced_by`. Keys other than plain `id` and `ref` may also give an   earlier episode's `ref`. - `subject`, `predicate` and `object`, at the top or under `fact`, in an `observation` or with   `propose_fact`: `derived_semantic` and `derived_from`. The fact's subject gets `subject_entity`   and `fact_subject_of`, and an object that names an entity `object_entity` and `fact_object_of`. */
  capture(args: Arguments<Schemas["CaptureRequest"]>, options?: CallOptions): Promise<Schemas["Capture"]> {
    return this.call("capture", args, options);
  }

  /** Learn facts, skills and plans from new episodes: in this scope, or if unscoped in each. */
  consolidate(args?: Arguments<Schemas["ConsolidateRequest"]>, options?: CallOptions): Promise<Schemas["Consolidation"]> {
    return this.call("consolidate", args, options);
  }

  /** Mark a record as disputed, optionally `by` another. It stays current. The edge is `contested_by`, and the audit action `revise`. */
  contest(args: Arguments<Schemas["ContestRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("contest", args, options);
  }

  /** The documents that this view sees, latest first. */
  documents(args?: Arguments<Schemas["DocumentsRequest"]>, options?: CallOptions): Promise<Array<Schemas["Document"]>> {
    return this.call("documents", args, options);
  }

  /** The entity with this name or alias, made if there is none. It gains the aliases and types. */
  entity(args: Arguments<Schemas["EntityRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("entity", args, options);
  }

  /** Erase a record, its revisions, what derives only from it and, with `sources`, its turns. A list of up to 10,000 ids is erased all or none, and the file is scrubbed once. */
  erase(args: Arguments<Schemas["EraseRequest"]>, options?: CallOptions): Promise<number> {
    return this.call("erase", args, options);
  }

  /** Erase this view's project, or its whole bucket if it has none, or one thread of that. An unscoped view refuses. A tenant's view covers that tenant's default bucket, not its users. */
  eraseAll(args?: Arguments<Schemas["EraseAllRequest"]>, options?: CallOptions): Promise<number> {
    return this.call("erase_all", args, options);
  }

  /** Erase a user of this view's tenant, across their agents and projects. A view narrowed by agent, project or sensitivity refuses. */
  eraseUser(args: Arguments<Schemas["EraseUserRequest"]>, options?: CallOptions): Promise<number> {
    return this.call("erase_user", args, options);
  }

  /** Turn this scope's queued turns into facts; unscoped, every bucket's. `retry` adds failed ones. */
  extract(args?: Arguments<Schemas["ExtractRequest"]>, options?: CallOptions): Promise<Schemas["Extraction"]> {
    return this.call("extract", args, options);
  }

  /** How extraction stands for each of this scope's turns, latest first. */
  extractions(args?: Arguments<Schemas["ExtractionsRequest"]>, options?: CallOptions): Promise<Array<Schemas["Job"]>> {
    return this.call("extractions", args, options);
  }

  /** Label a query with the memories that did and did not answer it; with neither, that none does. Nothing ranks differently until `tune`. */
  feedback(args: Arguments<Schemas["FeedbackRequest"]>, options?: CallOptions): Promise<null> {
    return this.call("feedback", args, options);
  }

  /** Add a variant of a record. Both stay current. The variant has no key, and a `forked_from` edge. A working state cannot be forked. */
  fork(args: Arguments<Schemas["ForkRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("fork", args, options);
  }

  /** One record, current or not. */
  get(args: Arguments<Schemas["GetRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("get", args, options);
  }

  /** Every version of a record, oldest first. */
  history(args: Arguments<Schemas["HistoryRequest"]>, options?: CallOptions): Promise<Array<Schemas["Record"]>> {
    return this.call("history", args, options);
  }

  /** This project's instructions; empty if there are none. */
  instructions(args?: Arguments<Schemas["InstructionsRequest"]>, options?: CallOptions): Promise<string> {
    return this.call("instructions", args, options);
  }

  /** What `feedback` stored, latest first. */
  labels(args?: Arguments<Schemas["LabelsRequest"]>, options?: CallOptions): Promise<Schemas["LabelPage"]> {
    return this.call("labels", args, options);
  }

  /** A page of current records, the latest written first, or else `oldest_first`. `retired` adds those that are not current, and `redacted` stubs of those one level above this view. */
  list(args?: Arguments<Schemas["ListRequest"]>, options?: CallOptions): Promise<Schemas["Page"]> {
    return this.call("list", args, options);
  }

  /** The profile and what bears on `query`, as prompt blocks of at most `budget` tokens. `history` is the messages already in the prompt, and `thread` adds that thread's working state. `relevant_only` gives the hits alone, for a prompt that already has the rest. Call it for each request, and do not save the text. */
  loadContext(args: Arguments<Schemas["LoadContextRequest"]>, options?: CallOptions): Promise<Schemas["Context"]> {
    return this.call("load_context", args, options);
  }

  /** Consolidate, then prune where a policy allows: in this scope, or if unscoped in each. */
  maintain(args?: Arguments<Schemas["MaintainRequest"]>, options?: CallOptions): Promise<Schemas["Maintenance"]> {
    return this.call("maintain", args, options);
  }

  /** Say that a turn or note is outdated, optionally `by` another, or that it is not. */
  markOutdated(args: Arguments<Schemas["MarkOutdatedRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("mark_outdated", args, options);
  }

  /** Replace several records of one type with one. It takes the highest sensitivity, the project if any has one, and all tags, metadata, evidence and pins; the first id supplies the rest. It gets a `merged_from` edge to each. Records with different keys cannot be merged. */
  merge(args: Arguments<Schemas["MergeRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("merge", args, options);
  }

  /** Counts and averages over what this view sees. `all_users` adds the users and agents not named. */
  metrics(args?: Arguments<Schemas["MetricsRequest"]>, options?: CallOptions): Promise<Schemas["Metrics"]> {
    return this.call("metrics", args, options);
  }

  /** Say that a memory misled. Its salience falls by `amount`, and it ranks lower for a while. */
  penalize(args: Arguments<Schemas["PenalizeRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("penalize", args, options);
  }

  /** Stop a memory from fading or being pruned, or let it again. */
  pin(args: Arguments<Schemas["PinRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("pin", args, options);
  }

  /** What lasts about this user and project, in their own sentences, most important first. */
  profile(args?: Arguments<Schemas["ProfileRequest"]> & { compact?: false }, options?: CallOptions): Promise<Array<Schemas["Hit"]>>;
  profile(args?: Arguments<Schemas["ProfileRequest"]> & { compact: true }, options?: CallOptions): Promise<Array<Schemas["CompactHit"]>>;
  profile(args?: Arguments<Schemas["ProfileRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>>;
  profile(args?: Arguments<Schemas["ProfileRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>> {
    return this.call("profile", args, options);
  }

  /** The names of the projects that this view is in, or could narrow to. */
  projects(args?: Arguments<Schemas["ProjectsRequest"]>, options?: CallOptions): Promise<Array<string>> {
    return this.call("projects", args, options);
  }

  /** Erase what the pruning policy allows, and return it. With no policy, nothing. */
  prune(args?: Arguments<Schemas["PruneRequest"]>, options?: CallOptions): Promise<Array<Schemas["Record"]>> {
    return this.call("prune", args, options);
  }

  /** Up to `length` characters of a document, from `start`. */
  readDocument(args: Arguments<Schemas["ReadDocumentRequest"]>, options?: CallOptions): Promise<Schemas["Excerpt"]> {
    return this.call("read_document", args, options);
  }

  /** The `k` current memories that best answer the query, best first. `history` is the messages already in the prompt: they help to read a follow-up, and are left out. With `redacted`, spare places go to stubs of records one level above this view. */
  recall(args: Arguments<Schemas["RecallRequest"]> & { compact?: false }, options?: CallOptions): Promise<Array<Schemas["Hit"]>>;
  recall(args: Arguments<Schemas["RecallRequest"]> & { compact: true }, options?: CallOptions): Promise<Array<Schemas["CompactHit"]>>;
  recall(args: Arguments<Schemas["RecallRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>>;
  recall(args: Arguments<Schemas["RecallRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>> {
    return this.call("recall", args, options);
  }

  /** The best matches, or for an empty query the most salient records, with their neighbours. `roots`, `nodes` and `edges` are upper limits; roots count as nodes. `hops=0` gives only roots. */
  recallGraph(args: Arguments<Schemas["RecallGraphRequest"]>, options?: CallOptions): Promise<Schemas["Graph"]> {
    return this.call("recall_graph", args, options);
  }

  /** The logged queries, latest first. `all_users` adds the users and agents that are not named. */
  recallLog(args?: Arguments<Schemas["RecallLogRequest"]>, options?: CallOptions): Promise<Schemas["RecallPage"]> {
    return this.call("recall_log", args, options);
  }

  /** The log summed up, with its `limit` weakest queries and oldest unused memories. */
  recallReport(args?: Arguments<Schemas["RecallReportRequest"]>, options?: CallOptions): Promise<Schemas["RecallReport"]> {
    return this.call("recall_report", args, options);
  }

  /** Say how an episode, or one run of a skill or plan, ended: success, failure or partial. `latency_ms` is for skills and plans, and its mean covers only the timed runs. */
  recordOutcome(args: Arguments<Schemas["RecordOutcomeRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("record_outcome", args, options);
  }

  /** Say that a memory helped. Its salience rises by its gain, and it ranks higher for a while. */
  reinforce(args: Arguments<Schemas["ReinforceRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("reinforce", args, options);
  }

  /** Draw an edge between two records, or set the weight of one already drawn. */
  relate(args: Arguments<Schemas["RelateRequest"]>, options?: CallOptions): Promise<Schemas["Edge"]> {
    return this.call("relate", args, options);
  }

  /** The edges from a record, then those to it, where this view sees both ends. */
  relations(args: Arguments<Schemas["RelationsRequest"]>, options?: CallOptions): Promise<Array<Schemas["Edge"]>> {
    return this.call("relations", args, options);
  }

  /** Save a memory. A new value for a `key` supersedes the old; an exact repeat is reused. A repeat has the text, scope, type, key, sensitivity and, if given, `at` of a current record. Its tags, metadata, pin, expiry, evidence and payload fields are added to that record. With another thread, another validity or a contradicting payload, it is a new record. `evidence` is the ids of the records that it came from, none more sensitive or in another bucket or project. `provenance` is outside sources, each with a `kind` (event, artifact, tool_call, observation or outcome), `ref`, `timestamp`, `hash` and `created_by`. It is recalled only between `valid_from` and `valid_until`. */
  remember(args: Arguments<Schemas["RememberRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("remember", args, options);
  }

  /** Save dicts of `remember`'s arguments in order, all or none. Repeats are not encoded again. */
  rememberMany(args: Arguments<Schemas["RememberManyRequest"]>, options?: CallOptions): Promise<Array<Schemas["Record"]>> {
    return this.call("remember_many", args, options);
  }

  /** For each project that belongs to a repository or folder, its address or path. */
  repositories(args?: Arguments<Schemas["RepositoriesRequest"]>, options?: CallOptions): Promise<Record<string, string>> {
    return this.call("repositories", args, options);
  }

  /** Withdraw a record with no replacement. Its history stays. The audit action is `delete`. */
  retract(args: Arguments<Schemas["RetractRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("retract", args, options);
  }

  /** The `k` passages that best answer the query. Several may come from one document. A hit's record holds only the passage, with `name` and `start` in its metadata. */
  searchDocuments(args: Arguments<Schemas["SearchDocumentsRequest"]> & { compact?: false }, options?: CallOptions): Promise<Array<Schemas["Hit"]>>;
  searchDocuments(args: Arguments<Schemas["SearchDocumentsRequest"]> & { compact: true }, options?: CallOptions): Promise<Array<Schemas["CompactHit"]>>;
  searchDocuments(args: Arguments<Schemas["SearchDocumentsRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>>;
  searchDocuments(args: Arguments<Schemas["SearchDocumentsRequest"]>, options?: CallOptions): Promise<Array<Schemas["Hit"]> | Array<Schemas["CompactHit"]>> {
    return this.call("search_documents", args, options);
  }

  /** The skills and plans that apply to a task, by applicability, success and recency. */
  select(args: Arguments<Schemas["SelectRequest"]>, options?: CallOptions): Promise<Schemas["Selection"]> {
    return this.call("select", args, options);
  }

  /** Replace this project's instructions, and return them as stored. An empty text removes them. */
  setInstructions(args: Arguments<Schemas["SetInstructionsRequest"]>, options?: CallOptions): Promise<string> {
    return this.call("set_instructions", args, options);
  }

  /** Let `prune` erase this project's memories whose salience is under `below`; None forbids it. */
  setPruning(args: Arguments<Schemas["SetPruningRequest"]>, options?: CallOptions): Promise<null> {
    return this.call("set_pruning", args, options);
  }

  /** Keep this tenant's queries for so many days. 0 or None turns the log off and erases it. */
  setRecallLog(args: Arguments<Schemas["SetRecallLogRequest"]>, options?: CallOptions): Promise<null> {
    return this.call("set_recall_log", args, options);
  }

  /** Give this project to a repository, or to none. False if one other than `replacing` has it. */
  setRepository(args: Arguments<Schemas["SetRepositoryRequest"]>, options?: CallOptions): Promise<boolean> {
    return this.call("set_repository", args, options);
  }

  /** Replace a record with a new version, which inherits the fields left out. The new record gets a `supersedes` edge to the old, whose audit action is `revise`. */
  supersede(args: Arguments<Schemas["SupersedeRequest"]>, options?: CallOptions): Promise<Schemas["Record"]> {
    return this.call("supersede", args, options);
  }

  /** This view's own threads, the one last written to first. */
  threads(args?: Arguments<Schemas["ThreadsRequest"]>, options?: CallOptions): Promise<Schemas["ThreadPage"]> {
    return this.call("threads", args, options);
  }

  /** Fit the ranker to this tenant's labels, and adopt the result if it is shown to be better. */
  tune(args?: Arguments<Schemas["TuneRequest"]>, options?: CallOptions): Promise<Schemas["Tuning"]> {
    return this.call("tune", args, options);
  }

  /** This tenant's users, by name. A user, agent or project in the view narrows the list. */
  users(args?: Arguments<Schemas["UsersRequest"]>, options?: CallOptions): Promise<Schemas["UserPage"]> {
    return this.call("users", args, options);
  }

  /** The thread's current working state, if it has one. */
  workingState(args: Arguments<Schemas["WorkingStateRequest"]>, options?: CallOptions): Promise<Schemas["Record"] | null> {
    return this.call("working_state", args, options);
  }

  /** Make a key. Only this reply holds its secret. */
  createKey(args?: Arguments<Schemas["CreateKeyRequest"]>, options?: CallOptions): Promise<Schemas["NewKey"]> {
    return this.call("create_key", args, options);
  }

  /** Every key, revoked or not, oldest first. */
  listKeys(args?: Arguments<Schemas["ListKeysRequest"]>, options?: CallOptions): Promise<Array<Schemas["Key"]>> {
    return this.call("list_keys", args, options);
  }

  /** Revoke a key. Every server refuses it from its next request. */
  revokeKey(args: Arguments<Schemas["RevokeKeyRequest"]>, options?: CallOptions): Promise<Schemas["Key"]> {
    return this.call("revoke_key", args, options);
  }
}

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** Accessed */
        Accessed: {
            id: string;
            text: string;
            access_count: number;
        };
        /** AddDocumentRequest */
        AddDocumentRequest: {
            name: string;
            text: string;
            /** @default low */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** AddMessagesRequest */
        AddMessagesRequest: {
            messages: unknown[];
            thread: string;
            /** @default low */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** AnnotateRequest */
        AnnotateRequest: {
            id: string;
            /** @default null */
            tags?: string[] | string | null;
            /** @default [] */
            add_tags?: string[];
            /** @default [] */
            remove_tags?: string[];
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            reason?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** AuditEntry */
        AuditEntry: {
            action: string;
            /** Format: date-time */
            at: string;
            /** @default null */
            actor: string | null;
            /** @default null */
            reason: string | null;
        };
        /** AuditRequest */
        AuditRequest: {
            id: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Capture */
        Capture: {
            record: components["schemas"]["Record"];
            created: components["schemas"]["Record"][];
            edges: components["schemas"]["Edge"][];
        };
        /** CaptureRequest */
        CaptureRequest: {
            kind: string;
            content: unknown;
            /** @default null */
            thread?: string | null;
            /** @default null */
            source?: string | null;
            /** @default null */
            summary?: string | null;
            /** @default null */
            context?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default low */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string;
            /** @default null */
            at?: string | null;
            /** @default false */
            propose_fact?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /**
         * CompactHit
         * @description What a prompt needs of a hit.
         */
        CompactHit: {
            id: string;
            text: string;
            score: number;
            /** Format: date-time */
            at: string;
            speaker: string | null;
            contested: boolean;
            outdated: boolean;
        };
        /** ConsolidateRequest */
        ConsolidateRequest: {
            scope?: components["schemas"]["ScopeClaim"];
        };
        /**
         * Consolidation
         * @description How many records were created, and how many further successes strengthened one.
         */
        Consolidation: {
            /** @default 0 */
            facts: number;
            /** @default 0 */
            skills: number;
            /** @default 0 */
            plans: number;
            /** @default 0 */
            reinforced: number;
        };
        /** ContestRequest */
        ContestRequest: {
            id: string;
            /** @default null */
            by?: string | null;
            /** @default null */
            reason?: string | null;
            /** @default null */
            at?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Context */
        Context: {
            text: string;
            blocks: {
                [key: string]: string;
            };
            tokens: {
                [key: string]: number;
            };
            total_tokens: number;
            ids: string[];
            shortened: string[];
        };
        /** CreateKeyRequest */
        CreateKeyRequest: {
            /** @default null */
            name?: string | null;
            /** @default null */
            tenant?: string | null;
            /** @default null */
            user?: string | null;
            /** @default null */
            agents?: string[] | null;
            /** @default null */
            projects?: string[] | null;
            /** @default hyper */
            max_sensitivity?: string;
            /** @default true */
            write?: boolean;
            /** @default [] */
            shared?: {
                [key: string]: string;
            }[];
            /** @default null */
            rate?: number | null;
        };
        /**
         * Decay
         * @description How a record's salience changes.
         */
        Decay: {
            /** @default null */
            half_life?: number | null;
            /** @default 0 */
            floor?: number;
            /** @default 0.2 */
            gain?: number;
            /** @default true */
            prunable?: boolean;
        };
        /** Document */
        Document: {
            id: string;
            name: string;
            size: number;
            /** Format: date-time */
            updated_at: string;
            project: string;
            sensitivity: string;
            /** @default [] */
            masked: string[];
        };
        /** DocumentsRequest */
        DocumentsRequest: {
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Edge */
        Edge: {
            source: string;
            predicate: string;
            target: string;
            weight: number;
            /** Format: date-time */
            created_at: string;
        };
        /** EntityRequest */
        EntityRequest: {
            name: string;
            /** @default [] */
            aliases?: string[];
            /** @default [] */
            types?: string[];
            /** @default low */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** EraseAllRequest */
        EraseAllRequest: {
            /** @default null */
            thread?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** EraseRequest */
        EraseRequest: {
            id: string | string[];
            /** @default false */
            sources?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** EraseUserRequest */
        EraseUserRequest: {
            user: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Excerpt */
        Excerpt: {
            id: string;
            name: string;
            text: string;
            start: number;
            total: number;
            next: number | null;
        };
        /** ExtractRequest */
        ExtractRequest: {
            /** @default false */
            retry?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Extraction */
        Extraction: {
            /** @default 0 */
            turns: number;
            /** @default 0 */
            added: number;
            /** @default 0 */
            replaced: number;
            /** @default 0 */
            removed: number;
            /** @default 0 */
            unchanged: number;
            /** @default 0 */
            failed: number;
            scope_rejections: {
                [key: string]: number;
            };
            /** @default [] */
            errors: string[];
        };
        /** ExtractionsRequest */
        ExtractionsRequest: {
            /** @default null */
            status?: ("pending" | "running" | "failed" | "done") | string | null;
            /** @default 100 */
            limit?: number;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** FeedbackRequest */
        FeedbackRequest: {
            query: string;
            /** @default [] */
            helpful?: string[];
            /** @default [] */
            unhelpful?: string[];
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** ForkRequest */
        ForkRequest: {
            id: string;
            text: string;
            /** @default null */
            reason?: string | null;
            /** @default null */
            at?: string | null;
            /** @default null */
            actor?: string | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string | null;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            expires?: string | null;
            /** @default null */
            pinned?: boolean | null;
            /** @default null */
            payload?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            triple?: [
                string,
                string,
                unknown
            ] | null;
            /** @default null */
            evidence?: string[] | null;
            /** @default null */
            provenance?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            valid_from?: string | null;
            /** @default null */
            valid_until?: string | null;
            /** @default null */
            decay?: components["schemas"]["Decay"] | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** GetRequest */
        GetRequest: {
            id: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Graph */
        Graph: {
            nodes: components["schemas"]["Node"][];
            edges: components["schemas"]["Edge"][];
            root_ids: string[];
        };
        /** HistoryRequest */
        HistoryRequest: {
            id: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Hit */
        Hit: {
            id: string;
            text: string;
            score: number;
            record: components["schemas"]["Record"];
            signals: {
                [key: string]: number;
            };
            /** @default false */
            contested: boolean;
            /** @default false */
            outdated: boolean;
            /** @default null */
            replaced_by: string | null;
        };
        /** Impact */
        Impact: {
            tokens_stored: number;
            total_recalls: number;
            most_accessed: components["schemas"]["Accessed"][];
        };
        /** InstructionsRequest */
        InstructionsRequest: {
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Job */
        Job: {
            turn: string;
            thread: string | null;
            project: string | null;
            status: string;
            attempts: number;
            error: string | null;
        };
        /** Key */
        Key: {
            id: string;
            name: string | null;
            rights: components["schemas"]["Rights"];
            /** Format: date-time */
            created_at: string;
            revoked_at: string | null;
        };
        /** Label */
        Label: {
            query: string;
            helpful: string[];
            unhelpful: string[];
            /** Format: date-time */
            at: string;
            scope: components["schemas"]["Scope"];
        };
        /** LabelPage */
        LabelPage: {
            items: components["schemas"]["Label"][];
            cursor: string | null;
        };
        /** LabelsRequest */
        LabelsRequest: {
            /** @default false */
            all_users?: boolean;
            /** @default 100 */
            limit?: number;
            /** @default null */
            cursor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** ListKeysRequest */
        ListKeysRequest: Record<string, never>;
        /** ListRequest */
        ListRequest: {
            /** @default null */
            types?: string[] | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            where?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            since?: string | null;
            /** @default null */
            until?: string | null;
            /** @default null */
            as_of?: string | null;
            /** @default null */
            thread?: string | null;
            /** @default 100 */
            limit?: number;
            /** @default null */
            cursor?: string | null;
            /** @default false */
            retired?: boolean;
            /** @default false */
            redacted?: boolean;
            /** @default false */
            oldest_first?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** LoadContextRequest */
        LoadContextRequest: {
            query: string;
            /** @default null */
            thread?: string | null;
            /** @default 2000 */
            budget?: number;
            /** @default null */
            history?: unknown[] | null;
            /** @default null */
            min_score?: number | null;
            /** @default null */
            timezone?: string | null;
            /** @default null */
            types?: string[] | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            where?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            since?: string | null;
            /** @default null */
            until?: string | null;
            /** @default null */
            as_of?: string | null;
            /** @default false */
            relevant_only?: boolean;
            /** @default false */
            show_ids?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** LoggedRecall */
        LoggedRecall: {
            query: string;
            ids: string[];
            scores: number[];
            seconds: number;
            /** Format: date-time */
            at: string;
            scope: components["schemas"]["Scope"];
        };
        /** MaintainRequest */
        MaintainRequest: {
            /** @default false */
            dry_run?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /**
         * Maintenance
         * @description What maintenance did, or on a dry run would do.
         */
        Maintenance: {
            consolidation: components["schemas"]["Consolidation"];
            pruned: number;
            dry_run: boolean;
        };
        /** MarkOutdatedRequest */
        MarkOutdatedRequest: {
            id: string;
            /** @default null */
            by?: string | null;
            /** @default true */
            outdated?: boolean;
            /** @default null */
            reason?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** MergeRequest */
        MergeRequest: {
            ids: string[];
            text: string;
            /** @default null */
            reason?: string | null;
            /** @default null */
            at?: string | null;
            /** @default null */
            actor?: string | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string | null;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            expires?: string | null;
            /** @default null */
            pinned?: boolean | null;
            /** @default null */
            payload?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            triple?: [
                string,
                string,
                unknown
            ] | null;
            /** @default null */
            evidence?: string[] | null;
            /** @default null */
            provenance?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            valid_from?: string | null;
            /** @default null */
            valid_until?: string | null;
            /** @default null */
            decay?: components["schemas"]["Decay"] | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Metrics */
        Metrics: {
            /** Format: date-time */
            collected_at: string;
            total_records: number;
            records_by_type: {
                [key: string]: number;
            };
            avg_salience: number;
            avg_confidence: number;
            salience_distribution: {
                [key: string]: number;
            };
            active_records: number;
            pinned_records: number;
            total_audit_entries: number;
            memory_growth_rate: number;
            retrieval_usefulness: number;
            competence_success_rate: number;
            plan_reuse_frequency: number;
            revision_rate: number;
            tokens_stored: number;
            total_recalls: number;
            most_accessed: components["schemas"]["Accessed"][];
        };
        /** MetricsRequest */
        MetricsRequest: {
            /** @default false */
            all_users?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** NewKey */
        NewKey: {
            id: string;
            name: string | null;
            rights: components["schemas"]["Rights"];
            /** Format: date-time */
            created_at: string;
            revoked_at: string | null;
            key: string;
        };
        /** Node */
        Node: {
            record: components["schemas"]["Record"];
            root: boolean;
            hop: number;
            score: number;
        };
        /** Page */
        Page: {
            items: components["schemas"]["Record"][];
            cursor: string | null;
        };
        /** PenalizeRequest */
        PenalizeRequest: {
            id: string;
            amount: number;
            /** @default null */
            reason?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** PinRequest */
        PinRequest: {
            id: string;
            /** @default true */
            pinned?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /**
         * Problem
         * @description An RFC 9457 problem.
         */
        Problem: {
            title: string;
            status: number;
            detail: string;
            /** @description The name of the library's error class. */
            error: string;
            /**
             * @description The same request may succeed if it is sent again.
             * @default false
             */
            retryable?: boolean;
        };
        /** ProfileRequest */
        ProfileRequest: {
            /** @default 50 */
            limit?: number;
            /**
             * @description Give each hit without its record and signals.
             * @default false
             */
            compact?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** ProjectMemories */
        ProjectMemories: {
            project: string;
            /** @description Each also has an access_count. */
            memories: components["schemas"]["Record"][];
            cursor: string | null;
        };
        /** ProjectsRequest */
        ProjectsRequest: {
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** PruneRequest */
        PruneRequest: {
            /** @default false */
            dry_run?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** ReadDocumentRequest */
        ReadDocumentRequest: {
            id: string;
            /** @default 0 */
            start?: number;
            /** @default 8000 */
            length?: number;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RecallGraphRequest */
        RecallGraphRequest: {
            query: string;
            /** @default 10 */
            roots?: number;
            /** @default 25 */
            nodes?: number;
            /** @default 100 */
            edges?: number;
            /** @default 1 */
            hops?: number;
            /** @default null */
            types?: string[] | null;
            /** @default null */
            min_salience?: number | null;
            /** @default false */
            redacted?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RecallLogRequest */
        RecallLogRequest: {
            /** @default false */
            all_users?: boolean;
            /** @default 100 */
            limit?: number;
            /** @default null */
            cursor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RecallPage */
        RecallPage: {
            items: components["schemas"]["LoggedRecall"][];
            cursor: string | null;
        };
        /** RecallReport */
        RecallReport: {
            days: number;
            recalls: number;
            recalls_by_day: {
                [key: string]: number;
            };
            median_seconds: number;
            p95_seconds: number;
            empty_share: number;
            weak_share: number;
            weakest: components["schemas"]["LoggedRecall"][];
            memories: number;
            never_used: number;
            oldest_unused: components["schemas"]["Record"][];
            labels: number;
        };
        /** RecallReportRequest */
        RecallReportRequest: {
            /** @default false */
            all_users?: boolean;
            /** @default 10 */
            limit?: number;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RecallRequest */
        RecallRequest: {
            query: string;
            /** @default 10 */
            k?: number;
            /** @default null */
            types?: string[] | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            where?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            since?: string | null;
            /** @default null */
            until?: string | null;
            /** @default null */
            as_of?: string | null;
            /** @default null */
            min_score?: number | null;
            /** @default false */
            redacted?: boolean;
            /** @default null */
            thread?: string | null;
            /** @default null */
            history?: unknown[] | null;
            /**
             * @description Give each hit without its record and signals.
             * @default false
             */
            compact?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Record */
        Record: {
            id: string;
            text: string;
            type: string;
            scope: components["schemas"]["Scope"];
            status: string;
            sensitivity: string;
            confidence: number;
            pinned: boolean;
            key: string | null;
            tags: string[];
            metadata: {
                [key: string]: unknown;
            };
            /** Format: date-time */
            at: string;
            /** Format: date-time */
            created_at: string;
            /** Format: date-time */
            updated_at: string;
            expires: string | null;
            thread: string | null;
            role: string | null;
            speaker: string | null;
            message_id: string | null;
            payload: {
                [key: string]: unknown;
            };
            provenance: {
                [key: string]: unknown;
            }[];
            valid_from: string | null;
            valid_until: string | null;
            retired_at: string | null;
            salience: number;
            /** Format: date-time */
            reinforced_at: string;
            decay: components["schemas"]["Decay"];
            /** @default false */
            redacted: boolean;
            /** @default [] */
            masked: string[];
        };
        /** RecordOutcomeRequest */
        RecordOutcomeRequest: {
            id: string;
            outcome: ("success" | "failure" | "partial") | string;
            /** @default null */
            latency_ms?: number | null;
            /** @default null */
            reason?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** ReinforceRequest */
        ReinforceRequest: {
            id: string;
            /** @default null */
            reason?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RelateRequest */
        RelateRequest: {
            source_id: string;
            predicate: string;
            target_id: string;
            /** @default 1 */
            weight?: number;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RelationsRequest */
        RelationsRequest: {
            id: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RememberManyRequest */
        RememberManyRequest: {
            notes: {
                [key: string]: unknown;
            }[];
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RememberRequest */
        RememberRequest: {
            text: string;
            /** @default semantic */
            type?: ("semantic" | "episodic" | "working" | "competence" | "plan_graph" | "entity") | string;
            /** @default null */
            key?: string | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default low */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string;
            /** @default 1 */
            confidence?: number;
            /** @default null */
            at?: string | null;
            /** @default null */
            expires?: string | null;
            /** @default false */
            pinned?: boolean;
            /** @default null */
            payload?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            triple?: [
                string,
                string,
                unknown
            ] | null;
            /** @default null */
            evidence?: string[] | null;
            /** @default null */
            provenance?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            valid_from?: string | null;
            /** @default null */
            valid_until?: string | null;
            /** @default null */
            decay?: components["schemas"]["Decay"] | null;
            /** @default null */
            thread?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RepositoriesRequest */
        RepositoriesRequest: {
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RetractRequest */
        RetractRequest: {
            id: string;
            /** @default null */
            reason?: string | null;
            /** @default null */
            at?: string | null;
            /** @default null */
            actor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** RevokeKeyRequest */
        RevokeKeyRequest: {
            id: string;
        };
        /**
         * Rights
         * @description No tenant means the default one. No user, agents or projects means any in the tenant.
         */
        Rights: {
            /** @default null */
            tenant: string | null;
            /** @default null */
            user: string | null;
            /** @default null */
            agents: string[] | null;
            /** @default null */
            projects: string[] | null;
            /** @default hyper */
            max_sensitivity: string;
            /** @default true */
            write: boolean;
            /** @default [] */
            shared: components["schemas"]["Scope"][];
            /** @default null */
            rate: number | null;
        };
        /** Run */
        Run: {
            reply: string;
            tokens: {
                [key: string]: number;
            };
            ids: string[];
            message_ids: string[];
            masked: string[];
            /** @default false */
            replayed: boolean;
        };
        /** RunRequest */
        RunRequest: {
            message: string;
            /** @default 2000 */
            budget?: number;
            /** @default null */
            message_id?: string | null;
            /** @default low */
            sensitivity?: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /**
         * Scope
         * @description Where a record lives. None is the default tenant, user or agent, or no project.
         */
        Scope: {
            /** @default null */
            tenant: string | null;
            /** @default null */
            user: string | null;
            /** @default null */
            agent: string | null;
            /** @default null */
            project: string | null;
        };
        /** SearchDocumentsRequest */
        SearchDocumentsRequest: {
            query: string;
            /** @default 5 */
            k?: number;
            /**
             * @description Give each hit without its record and signals.
             * @default false
             */
            compact?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** SelectRequest */
        SelectRequest: {
            task: string;
            /** @default null */
            types?: string[] | null;
            /** @default 5 */
            k?: number;
            /** @default 0.7 */
            threshold?: number;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Selection */
        Selection: {
            selected: components["schemas"]["Record"][];
            scores: {
                [key: string]: number;
            };
            confidence: number;
            needs_more: boolean;
        };
        /** SetInstructionsRequest */
        SetInstructionsRequest: {
            text: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** SetPruningRequest */
        SetPruningRequest: {
            below: number | null;
            /** @default 30 */
            min_age_days?: number;
            /** @default null */
            types?: string[] | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** SetRecallLogRequest */
        SetRecallLogRequest: {
            days: number | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** SetRepositoryRequest */
        SetRepositoryRequest: {
            repository: string;
            /** @default  */
            replacing?: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Status */
        Status: {
            /** @constant */
            status: "ok";
        };
        /** SupersedeRequest */
        SupersedeRequest: {
            id: string;
            text: string;
            /** @default null */
            reason?: string | null;
            /** @default null */
            at?: string | null;
            /** @default null */
            actor?: string | null;
            /** @default null */
            tags?: string[] | string | null;
            /** @default null */
            metadata?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            sensitivity?: ("public" | "low" | "medium" | "high" | "hyper") | string | null;
            /** @default null */
            confidence?: number | null;
            /** @default null */
            expires?: string | null;
            /** @default null */
            pinned?: boolean | null;
            /** @default null */
            payload?: {
                [key: string]: unknown;
            } | null;
            /** @default null */
            triple?: [
                string,
                string,
                unknown
            ] | null;
            /** @default null */
            evidence?: string[] | null;
            /** @default null */
            provenance?: {
                [key: string]: unknown;
            }[] | null;
            /** @default null */
            valid_from?: string | null;
            /** @default null */
            valid_until?: string | null;
            /** @default null */
            decay?: components["schemas"]["Decay"] | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Thread */
        Thread: {
            name: string;
            records: number;
            /** Format: date-time */
            first_at: string;
            /** Format: date-time */
            last_at: string;
            opening: string;
        };
        /** ThreadPage */
        ThreadPage: {
            items: components["schemas"]["Thread"][];
            cursor: string | null;
        };
        /** ThreadsRequest */
        ThreadsRequest: {
            /** @default 100 */
            limit?: number;
            /** @default null */
            cursor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** TuneRequest */
        TuneRequest: {
            /** @default false */
            reset?: boolean;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** Tuning */
        Tuning: {
            adopted: boolean;
            reason: string;
            /** @default 0 */
            queries: number;
            /** @default 0 */
            before: number;
            /** @default 0 */
            after: number;
            /** @default 0 */
            recall_before: number;
            /** @default 0 */
            recall_after: number;
            /** @default 1 */
            p_value: number;
            /** @default null */
            more_labels: number | null;
        };
        /** User */
        User: {
            name: string | null;
            agents: (string | null)[];
            records: number;
            /** Format: date-time */
            written_at: string;
        };
        /** UserPage */
        UserPage: {
            items: components["schemas"]["User"][];
            cursor: string | null;
        };
        /** UsersRequest */
        UsersRequest: {
            /** @default 100 */
            limit?: number;
            /** @default null */
            cursor?: string | null;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** WorkingStateRequest */
        WorkingStateRequest: {
            thread: string;
            scope?: components["schemas"]["ScopeClaim"];
        };
        /** @description Narrows the key. A part left out is the key's own, or else the default. */
        ScopeClaim: {
            tenant?: string;
            user?: string;
            agent?: string;
            project?: string;
            all_projects?: boolean;
            /** @enum {string} */
            max_sensitivity?: "public" | "low" | "medium" | "high" | "hyper";
            also?: {
                tenant?: string;
                user?: string;
                agent?: string;
                project?: string;
                all_projects?: boolean;
                /** @enum {string} */
                max_sensitivity?: "public" | "low" | "medium" | "high" | "hyper";
                also?: unknown[];
            }[];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
