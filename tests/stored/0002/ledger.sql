BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE attempts (
	"key" TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	ends_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE cases (
	thread TEXT NOT NULL, 
	customer TEXT, 
	confirms BOOLEAN NOT NULL, 
	lang TEXT NOT NULL, 
	named TEXT NOT NULL, 
	focus TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	"key" TEXT, 
	fingerprint TEXT, 
	error TEXT, 
	failures INTEGER NOT NULL, answered INTEGER DEFAULT 0 NOT NULL, takeovers INTEGER DEFAULT 0 NOT NULL, handed_over INTEGER, with_staff TEXT DEFAULT '' NOT NULL, queued_at DOUBLE, stalls INTEGER DEFAULT 0 NOT NULL, replies INTEGER DEFAULT 0 NOT NULL, photos INTEGER DEFAULT 0 NOT NULL, metadata TEXT, 
	PRIMARY KEY (thread), 
	UNIQUE ("key")
);
INSERT INTO "cases" VALUES('3468e766-bc90-4a7b-8cea-d78275bdd56d',NULL,0,'en','["A-1"]','["A-1"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('5d647b28-c4d4-4991-a324-0b6235589d2b',NULL,0,'zh','["A-2"]','["A-2"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('83b709d4-4a5d-46bf-a691-e8035296252a',NULL,0,'en','["A-3"]','["A-3"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('e4e80df1-e6df-435e-8efb-651e58230fd6','c3',1,'en','["A-4"]','["A-4"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('efd62861-729b-4586-b907-005e8c49fe2e',NULL,0,'en','["A-5"]','["A-5"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('a9a86401-6fe4-4f2c-9313-72c5fb693ff9',NULL,0,'en','["A-6"]','["A-6"]',1,'idle',1798761600.0,1798761600.0,'tentative','83f2be95ff7b760c7a3fece783643caf',NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('1046afaf-3da3-4f8e-83f3-0991b03a821a',NULL,0,'en','["A-13"]','["A-13"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('e74eb88b-ab68-495a-b58c-a179faf71481','c7',1,'en','[]','[]',1,'idle',1798761600.0,1798761600.0,'order-question','9dcd335bc1d415bad131586341e257a8',NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('a2f2dd69-3f65-425b-b4de-36a170673185','c9',1,'en','["A-9"]','["A-9"]',2,'idle',1798761600.0,1798761600.0,'withdrawal','a038b7e29751c914728de84e66129262',NULL,0,2,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('12b31d02-ed97-4ad3-90a1-3035e1dc56e3','c10',1,'en','["A-10"]','["A-10"]',1,'idle',1798761600.0,1798761600.0,'with-staff','f17b3a74023baa1d4acee22de42d884c',NULL,0,1,0,1,'asked',1798761600.0,0,0,0,NULL);
INSERT INTO "cases" VALUES('unanswered-form',NULL,0,'en','["A-11"]','["A-11"]',1,'working',1798761600.0,1798761600.0,'unanswered-form','f054390901a2d95dbe3e98eecc09140a',NULL,0,0,0,NULL,'',NULL,0,0,0,NULL);
INSERT INTO "cases" VALUES('studio-thread',NULL,0,'en','["A-12"]','["A-12"]',1,'idle',1798761600.0,1798761600.0,NULL,NULL,NULL,0,1,0,NULL,'',NULL,0,0,0,NULL);
CREATE TABLE chat_links (
	"key" TEXT NOT NULL, 
	made_by TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE corrections (
	order_key TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	refunded_minor BIGINT NOT NULL, 
	PRIMARY KEY (order_key, at)
);
CREATE TABLE credentials (
	hash TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, made_by TEXT, 
	PRIMARY KEY (hash)
);
CREATE TABLE days (
	day INTEGER NOT NULL, 
	currency TEXT NOT NULL, 
	automatic_count INTEGER NOT NULL, 
	automatic_minor BIGINT NOT NULL, 
	reviewed_count INTEGER NOT NULL, 
	reviewed_minor BIGINT NOT NULL, 
	waited_seconds BIGINT NOT NULL, 
	PRIMARY KEY (day, currency)
);
INSERT INTO "days" VALUES(20819,'CNY',3,12400,0,0,0);
CREATE TABLE erased (
	alias TEXT NOT NULL, 
	PRIMARY KEY (alias)
);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	refund_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	amount_minor BIGINT NOT NULL, 
	note TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(refund_id) REFERENCES refunds (id)
);
INSERT INTO "events" VALUES(1,'rf_1a2ce8bd400e1a9aa0c037c',1798761600.0,'staff','cli','requested',3000,NULL);
INSERT INTO "events" VALUES(2,'rf_1a2ce8bd400e1a9aa0c037c',1798761600.0,'policy','system','approved',3000,NULL);
INSERT INTO "events" VALUES(3,'rf_1a2ce8bd400e1a9aa0c037c',1798761600.0,'system','system','awaiting_payout',3000,NULL);
INSERT INTO "events" VALUES(4,'rf_1a2ce8bd4000418904320a2',1798761600.0,'staff','cli','requested',30000,NULL);
INSERT INTO "events" VALUES(5,'rf_1a2ce8bd4000418904320a2',1798761600.0,'policy','system','awaiting_approval',30000,NULL);
INSERT INTO "events" VALUES(6,'rf_1a2ce8bd400ad5cc1535755',1798761600.0,'staff','cli','requested',150000,NULL);
INSERT INTO "events" VALUES(7,'rf_1a2ce8bd400ad5cc1535755',1798761600.0,'policy','system','awaiting_approval',150000,NULL);
INSERT INTO "events" VALUES(8,'rf_1a2ce8bd400ad5cc1535755',1798761600.0,'lead','web','first_approval',150000,NULL);
INSERT INTO "events" VALUES(9,'rf_1a2ce8bd4001da7c67fbdc7',1798761600.0,'customer','chat','requested',4000,NULL);
INSERT INTO "events" VALUES(10,'rf_1a2ce8bd4001da7c67fbdc7',1798761600.0,'policy','system','awaiting_customer',4000,NULL);
INSERT INTO "events" VALUES(11,'rf_1a2ce8bd40097b52f727c0e',1798761600.0,'staff','cli','requested',5900,NULL);
INSERT INTO "events" VALUES(12,'rf_1a2ce8bd40097b52f727c0e',1798761600.0,'policy','system','awaiting_return',5900,NULL);
INSERT INTO "events" VALUES(13,'rf_1a2ce8bd400170d2d33dc01',1798761600.0,'staff','cli','requested',5900,NULL);
INSERT INTO "events" VALUES(14,'rf_1a2ce8bd400170d2d33dc01',1798761600.0,'policy','system','awaiting_approval',5900,NULL);
INSERT INTO "events" VALUES(15,'rf_1a2ce8bd40041f8cc56f4a5',1798761600.0,'staff','cli','requested',3500,NULL);
INSERT INTO "events" VALUES(16,'rf_1a2ce8bd40041f8cc56f4a5',1798761600.0,'policy','system','awaiting_return',3500,NULL);
INSERT INTO "events" VALUES(17,'rf_1a2ce8bd40041f8cc56f4a5',1798761600.0,'staff','cli','approved',3500,'{"text":"The goods came back."}');
INSERT INTO "events" VALUES(18,'rf_1a2ce8bd40041f8cc56f4a5',1798761600.0,'system','system','awaiting_payout',3500,NULL);
INSERT INTO "events" VALUES(19,'rf_1a2ce8bd40037478ab0baa1',1798761600.0,'customer','chat','requested',90000,NULL);
INSERT INTO "events" VALUES(20,'rf_1a2ce8bd40037478ab0baa1',1798761600.0,'policy','system','awaiting_customer',90000,NULL);
INSERT INTO "events" VALUES(21,'rf_1a2ce8bd40037478ab0baa1',1798761600.0,'customer','chat','confirmed',90000,NULL);
INSERT INTO "events" VALUES(22,'rf_1a2ce8bd40037478ab0baa1',1798761600.0,'policy','system','awaiting_approval',90000,NULL);
INSERT INTO "events" VALUES(23,'rf_1a2ce8bd400ed25fdd20e50',1798761600.0,'root','studio','requested',40000,NULL);
INSERT INTO "events" VALUES(24,'rf_1a2ce8bd400ed25fdd20e50',1798761600.0,'policy','system','awaiting_approval',40000,NULL);
CREATE TABLE flags (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "flags" VALUES('money','real');
CREATE TABLE imports (
	id BIGINT NOT NULL, 
	complete BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "imports" VALUES(0,1);
INSERT INTO "imports" VALUES(1,1);
CREATE TABLE orders (
	"key" TEXT NOT NULL, 
	order_id TEXT NOT NULL, 
	customer TEXT, 
	currency TEXT NOT NULL, 
	total_minor BIGINT NOT NULL, 
	shipping_minor BIGINT NOT NULL, 
	refunded_minor BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	ordered_at DOUBLE, 
	delivered_at DOUBLE, 
	payment_reference TEXT, 
	note TEXT, 
	items TEXT NOT NULL, 
	gateway TEXT NOT NULL, 
	as_of DOUBLE NOT NULL, 
	refunded_before_minor BIGINT NOT NULL, 
	import_id BIGINT NOT NULL, refunded_before_at DOUBLE, refunded_at DOUBLE, fees_minor BIGINT DEFAULT 0 NOT NULL, unplaced_minor BIGINT DEFAULT 0 NOT NULL, unsure_minor BIGINT DEFAULT 0 NOT NULL, lowest_total_minor BIGINT, settled_minor BIGINT DEFAULT 0 NOT NULL, lacks_refunded BOOLEAN DEFAULT false NOT NULL, high_risk BOOLEAN DEFAULT false NOT NULL, source_id TEXT, buyer TEXT, is_test BOOLEAN DEFAULT false NOT NULL, 
	PRIMARY KEY ("key", import_id), 
	CONSTRAINT order_amounts CHECK (total_minor >= 0 AND shipping_minor >= 0 AND refunded_minor >= 0)
);
INSERT INTO "orders" VALUES('A-1','A-1','c1','CNY',9000,0,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","杯子",3,9000,0,"","",[],false]]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-10','A-10','c10','CNY',10000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-11','A-11','c11','CNY',9000,0,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","Mug",3,9000,0,"","",[],false]]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-12','A-12','c12','CNY',40000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-13','A-13','c13','CNY',3500,0,0,'delivered',NULL,NULL,NULL,NULL,'[["LAMP","Lamp",1,3500,0,"","",[],false]]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-2','A-2','c1','CNY',30000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-3','A-3','c2','CNY',150000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-4','A-4','c3','CNY',4000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-5','A-5','c5','CNY',5900,0,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","Mug",2,2400,0,"","",[],false],["LAMP","Lamp",1,3500,0,"","",[],false]]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-6','A-6','c6','CNY',5900,0,0,'delivered',NULL,NULL,NULL,NULL,'[["MUG","Mug",2,2400,0,"","",[],false],["LAMP","Lamp",1,3500,0,"","",[],false]]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-7','A-7','c7','CNY',7000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-8','A-8','c7','CNY',8000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
INSERT INTO "orders" VALUES('A-9','A-9','c9','CNY',90000,0,0,'delivered',NULL,NULL,NULL,NULL,'[]','manual',1798761600.0,0,1,NULL,NULL,0,0,0,NULL,0,0,0,NULL,NULL,0);
CREATE TABLE outbox (
	id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	refund_id TEXT NOT NULL, 
	body TEXT, 
	due_at DOUBLE NOT NULL, 
	tries INTEGER NOT NULL, 
	reached TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE outside_refunds (
	gateway TEXT NOT NULL, 
	id TEXT NOT NULL, 
	counted_as TEXT NOT NULL, 
	amount_minor BIGINT NOT NULL, 
	PRIMARY KEY (gateway, id)
);
CREATE TABLE photos (
	id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	jpeg BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE policies (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "policies" VALUES(1,1799416880.1486564,'root','file','[returns]
address = "Returns, 1 Mill Lane"
[limits.CNY]
two_approvers_from = "1000"
');
CREATE TABLE policy_files (
	source TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (source)
);
INSERT INTO "policy_files" VALUES('','[returns]
address = "Returns, 1 Mill Lane"
[limits.CNY]
two_approvers_from = "1000"
');
CREATE TABLE refunds (
	id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	order_key TEXT NOT NULL, 
	order_id TEXT NOT NULL, 
	customer TEXT, 
	currency TEXT NOT NULL, 
	amount_minor BIGINT NOT NULL, 
	requested_minor BIGINT NOT NULL, 
	items TEXT NOT NULL, 
	status TEXT NOT NULL, 
	doubts TEXT NOT NULL, 
	reasons TEXT NOT NULL, 
	words TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	gateway TEXT NOT NULL, 
	payment_reference TEXT, 
	order_total_minor BIGINT NOT NULL, 
	order_status TEXT NOT NULL, 
	order_dated_at DOUBLE, 
	skus TEXT NOT NULL, 
	reported_minor BIGINT NOT NULL, 
	elsewhere_minor BIGINT NOT NULL, 
	earlier_minor BIGINT NOT NULL, 
	automatic BOOLEAN NOT NULL, 
	first_approver TEXT, 
	decided_by TEXT, 
	decided_at DOUBLE, 
	decision_note TEXT, 
	sends INTEGER NOT NULL, 
	checks INTEGER NOT NULL, 
	sent_at DOUBLE, 
	resend_after DOUBLE, 
	due_at DOUBLE, 
	reference TEXT, 
	problem TEXT, 
	needs_person BOOLEAN NOT NULL, 
	restored BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, goods TEXT DEFAULT '' NOT NULL, guessed BOOLEAN DEFAULT false NOT NULL, discarded BOOLEAN DEFAULT false NOT NULL, later TEXT DEFAULT '[]' NOT NULL, has_news BOOLEAN DEFAULT false NOT NULL, off_platform BOOLEAN DEFAULT false NOT NULL, cleared_by TEXT, bounced_at DOUBLE, reason_code TEXT, photos INTEGER DEFAULT 0 NOT NULL, message TEXT DEFAULT '' NOT NULL, sends_back BOOLEAN DEFAULT false NOT NULL, return_address TEXT, return_by DOUBLE, tracking TEXT, returned_at DOUBLE, source_id TEXT, instruction TEXT, unrecorded BOOLEAN DEFAULT false NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT refund_decided CHECK (status IN ('awaiting_customer', 'awaiting_approval') OR (decided_by IS NOT NULL AND decided_at IS NOT NULL)), 
	CONSTRAINT refund_amount CHECK (amount_minor > 0 AND amount_minor <= requested_minor), 
	FOREIGN KEY(thread) REFERENCES cases (thread)
);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400e1a9aa0c037c','3468e766-bc90-4a7b-8cea-d78275bdd56d',1,'A-1','A-1','c1','CNY',3000,3000,'{"mug":1}','awaiting_payout','[]','[]','','staff',1798761600.0,'manual',NULL,9000,'delivered',NULL,'["MUG"]',0,0,0,1,NULL,'policy',1798761600.0,NULL,0,0,1798761600.0,NULL,NULL,NULL,NULL,0,0,1,'杯子 × 1',0,0,'[]',0,0,NULL,NULL,NULL,0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd4000418904320a2','5d647b28-c4d4-4991-a324-0b6235589d2b',1,'A-2','A-2','c1','CNY',30000,30000,'{}','awaiting_approval','[]','[{"code":"threshold","params":{"running":"¥300.00","limit":"¥200.00"}}]','包装破了，请退款','staff',1798761600.0,'manual',NULL,30000,'delivered',NULL,'[""]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0,'',0,0,'[]',0,0,NULL,NULL,'damaged',0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400ad5cc1535755','83b709d4-4a5d-46bf-a691-e8035296252a',1,'A-3','A-3','c2','CNY',150000,150000,'{}','awaiting_approval','[]','[{"code":"threshold","params":{"running":"¥1,500.00","limit":"¥200.00"}},{"code":"customer_cap","params":{"limit":"¥600.00"}},{"code":"two_approvers"}]','','staff',1798761600.0,'manual',NULL,150000,'delivered',NULL,'[""]',0,0,0,0,'lead',NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,1,'',0,0,'[]',0,0,NULL,NULL,NULL,0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd4001da7c67fbdc7','e4e80df1-e6df-435e-8efb-651e58230fd6',1,'A-4','A-4','c3','CNY',4000,4000,'{}','awaiting_customer','[]','[]','A-4 arrived broken, please refund','customer',1798761600.0,'manual',NULL,4000,'delivered',NULL,'[""]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0,'',0,0,'[]',0,0,NULL,NULL,'damaged',0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd40097b52f727c0e','efd62861-729b-4586-b907-005e8c49fe2e',1,'A-5','A-5','c5','CNY',5900,5900,'{}','awaiting_return','[]','[]','','staff',1798761600.0,'manual',NULL,5900,'delivered',NULL,'["MUG","LAMP"]',0,0,0,1,NULL,'policy',1798761600.0,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0,'Mug × 2, Lamp',0,0,'[]',0,0,NULL,NULL,'not_wanted',0,'',0,'Returns, 1 Mill Lane',1799971200.0,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400170d2d33dc01','a9a86401-6fe4-4f2c-9313-72c5fb693ff9',1,'A-6','A-6','c6','CNY',5900,5900,'{}','awaiting_approval','[{"code":"part_unknown"}]','[{"code":"part_unknown"}]','the item is broken, please refund','staff',1798761600.0,'manual',NULL,5900,'delivered',NULL,'["MUG","LAMP"]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0,'Mug × 2, Lamp',1,0,'[]',0,0,NULL,NULL,'damaged',0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd40041f8cc56f4a5','1046afaf-3da3-4f8e-83f3-0991b03a821a',1,'A-13','A-13','c13','CNY',3500,3500,'{}','awaiting_payout','[]','[]','','staff',1798761600.0,'manual',NULL,3500,'delivered',NULL,'["LAMP"]',0,0,0,1,NULL,'policy',1798761600.0,NULL,0,0,1798761600.0,NULL,NULL,NULL,NULL,0,0,2,'Lamp',0,0,'[]',0,0,'staff',NULL,'not_wanted',0,'',0,'Returns, 1 Mill Lane',1799971200.0,NULL,1798761600.0,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd40037478ab0baa1','a2f2dd69-3f65-425b-b4de-36a170673185',1,'A-9','A-9','c9','CNY',90000,90000,'{}','awaiting_approval','[]','[{"code":"threshold","params":{"running":"¥900.00","limit":"¥200.00"}},{"code":"customer_cap","params":{"limit":"¥600.00"}}]','A-9 is broken, please refund','customer',1798761600.0,'manual',NULL,90000,'delivered',NULL,'[""]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,3,'',0,0,'[["a2f2dd69-3f65-425b-b4de-36a170673185",2]]',0,0,NULL,NULL,'damaged',0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "refunds" VALUES('rf_1a2ce8bd400ed25fdd20e50','studio-thread',1,'A-12','A-12','c12','CNY',40000,40000,'{}','awaiting_approval','[]','[{"code":"threshold","params":{"running":"¥400.00","limit":"¥200.00"}}]','A-12 arrived broken, please refund','root',1798761600.0,'manual',NULL,40000,'delivered',NULL,'[""]',0,0,0,0,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,0,0,0,'',0,0,'[]',0,0,NULL,NULL,'damaged',0,'',0,NULL,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE replies (
	thread TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	text TEXT NOT NULL, customer TEXT, refund_id TEXT, 
	PRIMARY KEY (thread, number)
);
CREATE TABLE revocations (
	customer TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	PRIMARY KEY (customer)
);
CREATE TABLE shops (
	name TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE syncs (
	source TEXT NOT NULL, 
	cursor TEXT NOT NULL, 
	is_behind BOOLEAN NOT NULL, 
	at DOUBLE NOT NULL, problem TEXT, 
	PRIMARY KEY (source)
);
CREATE TABLE terms (
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE turns (
	thread TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	via TEXT NOT NULL, 
	message TEXT NOT NULL, 
	request TEXT, 
	rules_only BOOLEAN NOT NULL, 
	answer TEXT NOT NULL, 
	notices TEXT NOT NULL, 
	reply TEXT, named TEXT DEFAULT '[]' NOT NULL, seen INTEGER DEFAULT 0 NOT NULL, about TEXT DEFAULT '[]' NOT NULL, question TEXT, origin TEXT, reason_code TEXT, for_staff BOOLEAN DEFAULT false NOT NULL, 
	PRIMARY KEY (thread, number), 
	FOREIGN KEY(thread) REFERENCES cases (thread)
);
INSERT INTO "turns" VALUES('3468e766-bc90-4a7b-8cea-d78275bdd56d',1,1798761600.0,'staff','cli','','["A-1",null,{"MUG":1},[],false,"default",null,null,null,false]',0,'','[]','Your refund of ¥30.00 on order A-1 for 杯子 × 1 is approved. Our staff will pay it by hand; it has not been paid yet.','["A-1"]',0,'["rf_1a2ce8bd400e1a9aa0c037c"]',NULL,NULL,NULL,0);
INSERT INTO "turns" VALUES('5d647b28-c4d4-4991-a324-0b6235589d2b',1,1798761600.0,'staff','cli','包装破了，请退款',NULL,0,'','[{"text":"I''m sorry about the trouble with your order."}]','很抱歉给您带来不便。
订单 A-2 的 ¥300.00 退款申请正在等待人工审核，目前尚未退款。审核通过后即会办理，您无需再操作。','["A-2"]',0,'["rf_1a2ce8bd4000418904320a2"]',NULL,NULL,NULL,0);
INSERT INTO "turns" VALUES('83b709d4-4a5d-46bf-a691-e8035296252a',1,1798761600.0,'staff','cli','','["A-3",null,null,[],false,"default",null,null,null,false]',0,'','[]','Your request for ¥1,500.00 on order A-3 is waiting for a person to review it. Nothing is paid yet; if they approve it, the refund follows with nothing more for you to do.','["A-3"]',0,'["rf_1a2ce8bd400ad5cc1535755"]',NULL,NULL,NULL,0);
INSERT INTO "turns" VALUES('e4e80df1-e6df-435e-8efb-651e58230fd6',1,1798761600.0,'customer','chat','A-4 arrived broken, please refund',NULL,0,'','[{"text":"I''m sorry about the trouble with your order."}]','I''m sorry about the trouble with your order.
Please confirm a refund of ¥40.00 on order A-4. Answer “yes” to go ahead, or tell me what to change. Nothing is paid yet.','["A-4"]',0,'["rf_1a2ce8bd4001da7c67fbdc7"]','["confirm",["rf_1a2ce8bd4001da7c67fbdc7"]]',NULL,NULL,0);
INSERT INTO "turns" VALUES('efd62861-729b-4586-b907-005e8c49fe2e',1,1798761600.0,'staff','cli','','["A-5",null,null,[],false,"default",null,null,null,false]',0,'','[]','Your refund of ¥59.00 on order A-5 for Mug × 2, Lamp is set aside, and is paid once the goods are back. Please send them to arrive by 2027-01-15, to:
Returns, 1 Mill Lane
Then give me the parcel''s tracking number.','["A-5"]',0,'["rf_1a2ce8bd40097b52f727c0e"]',NULL,NULL,'not_wanted',0);
INSERT INTO "turns" VALUES('a9a86401-6fe4-4f2c-9313-72c5fb693ff9',1,1798761600.0,'staff','cli','the item is broken, please refund',NULL,0,'','[{"text":"I''m sorry about the trouble with your order."},{"text":"On order {order_id} I can refund: {goods}. Which of these is it about, and how many? You can also name an amount, or answer “whole order”.","params":{"order_id":"A-6","goods":"Mug × 2, Lamp"}}]','I''m sorry about the trouble with your order.
On order A-6 I can refund: Mug × 2, Lamp. Which of these is it about, and how many? You can also name an amount, or answer “whole order”.
Your message about order A-6 is waiting for a person, who will work out what to refund. Nothing is paid yet.','["A-6"]',0,'["rf_1a2ce8bd400170d2d33dc01"]','["items",[]]',NULL,NULL,0);
INSERT INTO "turns" VALUES('1046afaf-3da3-4f8e-83f3-0991b03a821a',1,1798761600.0,'staff','cli','','["A-13",null,null,[],false,"default",null,null,null,false]',0,'','[]','Your refund of ¥35.00 on order A-13 for Lamp is set aside, and is paid once the goods are back. Please send them to arrive by 2027-01-15, to:
Returns, 1 Mill Lane
Then give me the parcel''s tracking number.','["A-13"]',0,'["rf_1a2ce8bd40041f8cc56f4a5"]',NULL,NULL,'not_wanted',0);
INSERT INTO "turns" VALUES('e74eb88b-ab68-495a-b58c-a179faf71481',1,1798761600.0,'customer','chat','I want a refund',NULL,0,'','[{"text":"{question}{options}","params":{"question":{"text":"Which order is this about? Its number in this list will do."},"options":"\n1. A-8 (¥80.00)\n2. A-7 (¥70.00)"}}]','Which order is this about? Its number in this list will do.
1. A-8 (¥80.00)
2. A-7 (¥70.00)','[]',0,'[]','["order",["A-8","A-7"]]',NULL,NULL,0);
INSERT INTO "turns" VALUES('a2f2dd69-3f65-425b-b4de-36a170673185',1,1798761600.0,'customer','chat','A-9 is broken, please refund',NULL,0,'','[{"text":"I''m sorry about the trouble with your order."}]','I''m sorry about the trouble with your order.
Please confirm a refund of ¥900.00 on order A-9. Answer “yes” to go ahead, or tell me what to change. Nothing is paid yet.','["A-9"]',0,'["rf_1a2ce8bd40037478ab0baa1"]','["confirm",["rf_1a2ce8bd40037478ab0baa1"]]',NULL,NULL,0);
INSERT INTO "turns" VALUES('a2f2dd69-3f65-425b-b4de-36a170673185',2,1798761600.0,'customer','chat','cancel my refund',NULL,0,'','[]','Shall I withdraw your request for ¥900.00 on order A-9? Answer “yes” to withdraw it, or “no” to keep it.','[]',1,'["rf_1a2ce8bd40037478ab0baa1"]','["withdraw",["rf_1a2ce8bd40037478ab0baa1"]]',NULL,NULL,0);
INSERT INTO "turns" VALUES('12b31d02-ed97-4ad3-90a1-3035e1dc56e3',1,1798761600.0,'customer','chat','I want to talk to a human',NULL,0,'','[{"text":"This needs a person, so I have passed our conversation to the shop''s staff. They will answer here, and will read anything that you add."}]','This needs a person, so I have passed our conversation to the shop''s staff. They will answer here, and will read anything that you add.','["A-10"]',0,'[]',NULL,NULL,NULL,0);
INSERT INTO "turns" VALUES('unanswered-form',1,1798761600.0,'staff','cli','','["A-11",null,{"MUG":2},[],false,"default",null,null,null,false]',0,'','[]',NULL,'["A-11"]',0,'[]',NULL,NULL,'damaged',0);
INSERT INTO "turns" VALUES('studio-thread',1,1798761600.0,'root','studio','A-12 arrived broken, please refund',NULL,0,'','[{"text":"I''m sorry about the trouble with your order."}]','I''m sorry about the trouble with your order.
Your request for ¥400.00 on order A-12 is waiting for a person to review it. Nothing is paid yet; if they approve it, the refund follows with nothing more for you to do.','["A-12"]',0,'["rf_1a2ce8bd400ed25fdd20e50"]',NULL,NULL,NULL,0);
CREATE TABLE users (
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "users" VALUES('lead','lead','admin','$argon2id$v=19$m=65536,t=3,p=4$/opo7qVuB3FP3+mIyzE1ug$TchtiHGtzzgxhy613vRPfsg8PaD5571kKfwpwSJSR5k',1798761600.0);
CREATE INDEX cases_by_customer ON cases (customer, created_at) WHERE customer IS NOT NULL;
CREATE INDEX cases_unfinished ON cases (updated_at) WHERE state <> 'idle';
CREATE INDEX orders_by_customer ON orders (customer) WHERE customer IS NOT NULL;
CREATE INDEX outbox_due ON outbox (channel, due_at);
CREATE INDEX refunds_by_status ON refunds (status, id);
CREATE INDEX refunds_due ON refunds (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX refunds_stuck ON refunds (id) WHERE needs_person;
CREATE INDEX events_by_refund ON events (refund_id);
CREATE TRIGGER a_refund_cannot_grow_or_move BEFORE UPDATE ON refunds WHEN NEW.amount_minor > OLD.amount_minor OR NEW.id <> OLD.id OR NEW.order_key <> OLD.order_key
            OR NEW.currency <> OLD.currency BEGIN SELECT RAISE(ABORT, 'a_refund_cannot_grow_or_move'); END;
CREATE TRIGGER a_refund_is_paid_once BEFORE UPDATE ON refunds WHEN OLD.status IN ('succeeded', 'pending', 'awaiting_payout')
            AND NEW.status NOT IN (OLD.status, 'succeeded', 'failed') BEGIN SELECT RAISE(ABORT, 'a_refund_is_paid_once'); END;
CREATE TRIGGER events_never_change BEFORE UPDATE ON events WHEN 1 = 1 BEGIN SELECT RAISE(ABORT, 'events_never_change'); END;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events WHEN NOT EXISTS (SELECT 1 FROM flags WHERE name = 'money' AND value = 'sandbox') BEGIN SELECT RAISE(ABORT, 'events_are_kept'); END;
CREATE INDEX refunds_by_thread ON refunds (thread, discarded, id);
CREATE INDEX refunds_by_order ON refunds (order_key, discarded);
CREATE INDEX refunds_by_customer ON refunds (customer, discarded, id) WHERE customer IS NOT NULL;
CREATE INDEX cases_handed_over ON cases (updated_at) WHERE handed_over IS NOT NULL;
CREATE INDEX outside_refunds_by_order ON outside_refunds (counted_as);
CREATE INDEX cases_by_age ON cases (created_at);
CREATE INDEX replies_by_customer ON replies (customer, at);
CREATE INDEX attempts_by_end ON attempts (ends_at);
CREATE INDEX orders_by_date ON orders (ordered_at, "key") WHERE ordered_at IS NOT NULL;
CREATE INDEX photos_by_thread ON photos (thread);
CREATE INDEX refunds_by_tracking ON refunds (tracking) WHERE tracking IS NOT NULL;
CREATE TRIGGER refunds_exceed_the_payment BEFORE INSERT ON refunds WHEN NEW.status NOT IN ('rejected', 'withdrawn', 'expired', 'failed') AND NEW.order_total_minor < NEW.amount_minor + NEW.elsewhere_minor + (
            SELECT coalesce(sum(amount_minor), 0) FROM refunds
            WHERE order_key = NEW.order_key AND status NOT IN ('rejected', 'withdrawn', 'expired', 'failed'))
            AND NOT EXISTS (SELECT 1 FROM flags WHERE name = 'copying') BEGIN SELECT RAISE(ABORT, 'refunds_exceed_the_payment'); END;
CREATE TRIGGER a_decision_is_final BEFORE UPDATE ON refunds WHEN OLD.status NOT IN ('awaiting_customer', 'awaiting_approval') AND (NEW.status IN ('awaiting_customer', 'awaiting_approval')
            OR (NEW.status = 'awaiting_return' AND OLD.status <> 'awaiting_return')
            OR (NEW.amount_minor <> OLD.amount_minor AND OLD.status <> 'awaiting_return')
            OR NEW.decided_by <> OLD.decided_by OR NEW.decided_at <> OLD.decided_at
            OR (OLD.status IN ('rejected', 'withdrawn', 'expired', 'failed') AND NEW.status <> OLD.status)) BEGIN SELECT RAISE(ABORT, 'a_decision_is_final'); END;
COMMIT;
